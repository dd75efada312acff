package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/mem"
)

// values holds a page's values, nulls left out, in a form from which any range can be copied:
// indices into the dictionary, or byte arrays with their spans, or values of one width side by side.
type values struct {
	data    []byte
	spans   []span
	indexed bool
	bits    int // Of an index.

	decoded, spanBuffer mem.Buffer
}

type span struct{ start, size uint32 }

func (s span) of(data []byte) []byte { return data[s.start:][:s.size] }

func (v *values) release() {
	v.decoded.Release()
	v.spanBuffer.Release()
}

func (v *values) allocate(a *mem.Account, size int) []byte {
	v.decoded = a.Alloc(size + padding)
	v.data = v.decoded.Bytes[:size]
	return v.data
}

func (v *values) makeSpans(a *mem.Account, n int) []span {
	v.spanBuffer, v.spans = mem.Make[span](a, n)
	return v.spans
}

// An unsupportedError is an error about a file that may well be sound. It already names its cure.
type unsupportedError struct{ error }

// decode prepares n values of a leaf from src, which it goes on pointing to.
func (v *values) decode(a *mem.Account, l *leaf, encoding meta.Encoding, src []byte, n int, limits Options) (err error) {
	switch {
	case n == 0:
	case encoding == meta.PlainDictionary || encoding == meta.RLEDictionary: //nolint:staticcheck // Files still have it.
		if len(src) == 0 || src[0] > 32 {
			return errBadIndex
		}
		v.indexed, v.bits, v.data = true, int(src[0]), src[1:]
	case encoding == meta.Plain:
		return v.decodePlain(a, l, src, n)
	case encoding == meta.RLE && l.physical == meta.Boolean:
		if src, _, err = cutSized(src); err != nil {
			return err
		}
		return hybrid{src, 1}.levels(v.allocate(a, n), 1)
	case encoding == meta.DeltaBinaryPacked && l.physical == meta.Int32:
		_, err = decodeDeltas(unsafecast.Slice[int32](v.allocate(a, 4*n)), src)
	case encoding == meta.DeltaBinaryPacked && l.physical == meta.Int64:
		_, err = decodeDeltas(unsafecast.Slice[int64](v.allocate(a, 8*n)), src)
	case encoding == meta.DeltaLengthByteArray && l.physical == meta.ByteArray:
		v.data, err = v.decodeLengths(a, src, n)
	case encoding == meta.DeltaByteArray && (l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray):
		if err = v.decodePrefixed(a, src, n, limits); err == nil && len(v.data) < n*l.width {
			return errTooFew
		}
	case encoding == meta.ByteStreamSplit && l.width > 0 && l.physical != meta.Boolean:
		return v.decodeSplit(a, src, n, l.width)
	default:
		return unsupportedError{fmt.Errorf("its %s values have encoding number %d, which cannot be read. "+
			"Write the file again with another encoding", l.physical, encoding)}
	}
	return err
}

// cutSized splits off the bytes that follow a 32-bit length.
func cutSized(src []byte) (sized, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, errTooFew
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

func (v *values) decodePlain(a *mem.Account, l *leaf, src []byte, n int) error {
	v.data = src
	switch {
	case l.physical == meta.Boolean && n <= 8*len(src):
		unpackBits(v.allocate(a, n), src)
	case l.physical == meta.ByteArray && n <= len(src)/4:
		spans, rest := v.makeSpans(a, n), src
		for i := range spans {
			value, after, err := cutSized(rest)
			if err != nil {
				return err
			}
			spans[i], rest = span{uint32(len(src) - len(rest) + 4), uint32(len(value))}, after
		}
	case l.physical == meta.ByteArray || n*l.width > len(src):
		return errTooFew
	}
	return nil
}

func (v *values) decodeSplit(a *mem.Account, src []byte, n, width int) (err error) {
	if len(src) != n*width {
		return errWrongSize
	}
	var split bytestreamsplit.Encoding
	switch dst := v.allocate(a, len(src)); width {
	case 4:
		_, err = split.DecodeInt32(unsafecast.Slice[int32](dst), src)
	case 8:
		_, err = split.DecodeInt64(unsafecast.Slice[int64](dst), src)
	default:
		_, err = split.DecodeFixedLenByteArray(dst, src, width)
	}
	return err
}

var errNoDictionary = errors.New("it refers to a dictionary that is not there")

// copyFixed fills dst with values of a width, from the one numbered first.
func (v *values) copyFixed(dst []byte, first, width int, dictionary *page) error {
	if !v.indexed {
		copy(dst, v.data[first*width:][:len(dst)])
		return nil
	} else if dictionary == nil {
		return errNoDictionary
	}
	return hybrid{v.data, v.bits}.lookUp(dst, dictionary.data[:dictionary.entries*width], width, first)
}

// copySpans fills dst with the spans of byte arrays, from the one numbered first, and returns the
// bytes that they lie in.
func (v *values) copySpans(dst []span, first int, dictionary *page) ([]byte, error) {
	if !v.indexed {
		copy(dst, v.spans[first:][:len(dst)])
		return v.data, nil
	} else if dictionary == nil {
		return nil, errNoDictionary
	}
	const spanBytes = 8
	h := hybrid{v.data, v.bits}
	return dictionary.data, h.lookUp(unsafecast.Slice[byte](dst), unsafecast.Slice[byte](dictionary.spans), spanBytes, first)
}
