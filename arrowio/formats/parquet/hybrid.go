package parquet

import (
	"encoding/binary"
	"errors"
)

// padding is how far beyond its input the code that unpacks bits may read. Every page's
// buffer has that much spare capacity.
const padding = 64

var (
	errTooFew   = errors.New("it has fewer values than its header says")
	errBadLevel = errors.New("it has a level that its column cannot have")
	errBadIndex = errors.New("it refers to a value that its dictionary lacks")
)

// A hybrid reads Parquet's mixture of repeated and bit-packed runs. parquet-go's decoder expands all
// of a page at once, to whatever size its runs claim; this one gives a range, a run at a time.
type hybrid struct {
	data  []byte
	width int
}

// A run is count values: packed if that is not nil, and otherwise all equal to value.
type run struct {
	count  int
	value  uint32
	packed []byte
}

func (h *hybrid) next() (run, error) {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header>>33 != 0 {
		return run{}, errTooFew
	}
	r, rest := run{count: int(header >> 1)}, h.data[n:]
	size := (h.width + 7) / 8
	if header&1 == 1 {
		size = r.count * h.width
		if r.count *= 8; h.width > 0 {
			// Some writers leave out the padding of the last group of eight.
			size = min(size, len(rest))
			r.count, r.packed = min(r.count, 8*size/h.width), rest[:size]
		}
	} else if size > len(rest) {
		return run{}, errTooFew
	} else {
		for i, b := range rest[:size] {
			r.value |= uint32(b) << (8 * i)
		}
	}
	h.data = rest[size:]
	return r, nil
}

// spreadBits has the eight bits of each byte as eight bytes.
var spreadBits = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

// unpackBits gives each bit of src a byte of dst.
func unpackBits(dst, src []byte) {
	whole := len(dst) / 8
	for i, b := range src[:whole] {
		binary.LittleEndian.PutUint64(dst[8*i:], spreadBits[b])
	}
	for i := 8 * whole; i < len(dst); i++ {
		dst[i] = src[whole] >> (i % 8) & 1
	}
}

// constant reports whether the first n values are all value, in runs that say so.
func (h hybrid) constant(n int, value byte) bool {
	for n > 0 {
		r, err := h.next()
		if err != nil || r.packed != nil || r.value != uint32(value) {
			return false
		}
		n -= r.count
	}
	return true
}

// levels fills dst with values of 8 bits or fewer, which must not exceed most.
func (h hybrid) levels(dst []byte, most byte) error {
	for len(dst) > 0 {
		r, err := h.next()
		if err != nil {
			return err
		}
		part := dst[:min(r.count, len(dst))]
		dst = dst[len(part):]
		highest := r.value
		switch {
		case r.packed == nil:
			fill(part, byte(r.value))
		case h.width == 1:
			unpackBits(part, r.packed)
		default:
			highest = unpackLevels(part, r.packed, h.width)
		}
		if highest > uint32(most) {
			return errBadLevel
		}
	}
	return nil
}

func unpackLevels(dst, src []byte, width int) (highest uint32) {
	src, mask := src[:len(src)+1], uint32(1)<<width-1
	for i := range dst {
		bit := i * width
		level := uint32(binary.LittleEndian.Uint16(src[bit/8:])) >> (bit % 8) & mask
		dst[i], highest = byte(level), max(highest, level)
	}
	return highest
}

func fill[T any](dst []T, value T) {
	const byHand = 16
	for i := range dst[:min(len(dst), byHand)] {
		dst[i] = value
	}
	for done := byHand; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
