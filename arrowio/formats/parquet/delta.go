package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
	"google.golang.org/protobuf/encoding/protowire"

	"headrace/arrowio/mem"
)

var errBadDeltas = errors.New("its deltas are not valid")

// decodeDeltas fills dst from DELTA_BINARY_PACKED, and returns what follows. parquet-go's decoder
// trusts the count and bit widths that it finds, and does not say where the deltas end.
func decodeDeltas[T int32 | int64](dst []T, src []byte) (rest []byte, err error) {
	valid := true
	number := func() uint64 {
		u, n := binary.Uvarint(src)
		src, valid = src[max(n, 0):], valid && n > 0
		return u
	}
	blockSize, miniblocks, count, last := number(), number(), number(), protowire.DecodeZigZag(number())
	if !valid || blockSize == 0 || blockSize > 1<<24 || miniblocks == 0 || miniblocks > blockSize ||
		blockSize%(8*miniblocks) != 0 || count != uint64(len(dst)) {
		return nil, errBadDeltas
	}
	if count > 0 {
		dst[0], dst = T(last), dst[1:]
	}
	each := int(blockSize / miniblocks)
	scratch := make([]int64, min(each, 256))
	for len(dst) > 0 {
		least := protowire.DecodeZigZag(number())
		if !valid || miniblocks > uint64(len(src)) {
			return nil, errBadDeltas
		}
		widths := src[:miniblocks]
		src = src[miniblocks:]
		for i := 0; i < len(widths) && len(dst) > 0; i++ {
			width, part := int(widths[i]), dst[:min(each, len(dst))]
			if width > 64 || (len(part)*width+7)/8 > len(src) {
				return nil, errBadDeltas
			}
			for done := 0; done < len(part); done += len(scratch) {
				deltas := scratch[:min(len(scratch), len(part)-done)]
				if width == 0 {
					clear(deltas)
				} else {
					bitpack.Unpack(deltas, src[done/8*width:], uint(width))
				}
				for k, delta := range deltas {
					last += least + delta
					part[done+k] = T(last)
				}
			}
			dst, src = dst[len(part):], src[min(each/8*width, len(src)):]
		}
	}
	return src, nil
}

// decodeLengths reads DELTA_LENGTH_BYTE_ARRAY into v's spans, and returns the bytes that they cover.
func (v *values) decodeLengths(a *mem.Account, src []byte, n int) ([]byte, error) {
	buffer, lengths := mem.Make[int32](a, n)
	defer buffer.Release()
	src, err := decodeDeltas(lengths, src)
	if err != nil {
		return nil, err
	}
	at, spans := 0, v.makeSpans(a, n)
	for i, length := range lengths {
		if length < 0 || int(length) > len(src)-at {
			return nil, errTooFew
		}
		spans[i] = span{uint32(at), uint32(length)}
		at += int(length)
	}
	return src[:at], nil
}

// decodePrefixed reads DELTA_BYTE_ARRAY, in which each value starts with a part of the one before.
func (v *values) decodePrefixed(a *mem.Account, src []byte, n int, limits Options) error {
	buffer, prefixes := mem.Make[int32](a, n)
	defer buffer.Release()
	src, err := decodeDeltas(prefixes, src)
	if err != nil {
		return err
	}
	suffixes, err := v.decodeLengths(a, src, n)
	if err != nil {
		return err
	}
	var total, previous int64
	for i, prefix := range prefixes {
		if prefix < 0 || int64(prefix) > previous {
			return errBadDeltas
		}
		previous = int64(prefix) + int64(v.spans[i].size)
		total += previous
	}
	if err := limits.allow("a page", total); err != nil {
		return err
	} else if total>>32 != 0 {
		return errBadDeltas
	}
	data, at, before := v.allocate(a, int(total)), 0, 0
	for i, prefix := range prefixes {
		size := copy(data[at:], data[before:][:prefix])
		size += copy(data[at+size:], v.spans[i].of(suffixes))
		v.spans[i] = span{uint32(at), uint32(size)}
		before, at = at, at+size
	}
	return nil
}
