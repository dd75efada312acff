package coco

import (
	"encoding/binary"
	"math"
)

// The polygons are most of a file, and as float64 they would take more memory than its text. Float32 would not do:
// COCO rounds to a fifth of a pixel, and many of its coordinates lie on a tie. So a list is packed without loss, as
//
//	uvarint(2 × count)      then varint(hundredths, less those of the number two places before) for each, or
//	uvarint(2 × count + 1)  then the bits of each float64, if one is not a whole number of hundredths.

func packNumbers(out []byte, values []float64) []byte {
	start := len(out)
	out = binary.AppendUvarint(out, uint64(2*len(values)))
	var before [2]int64
	for i, v := range values {
		hundredths := int64(math.RoundToEven(v * 100))
		if !(math.Abs(v) < 1e12) || float64(hundredths)/100 != v {
			return packFloats(out[:start], values)
		}
		out, before[i%2] = binary.AppendVarint(out, hundredths-before[i%2]), hundredths
	}
	return out
}

func packFloats(out []byte, values []float64) []byte {
	out = binary.AppendUvarint(out, uint64(2*len(values)+1))
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
	}
	return out
}

// unpackNumbers appends the list with which packed starts, and returns what follows it.
func unpackNumbers[T float32 | float64](values []T, packed []byte) (_ []T, rest []byte) {
	header, size := binary.Uvarint(packed)
	packed = packed[size:]
	var before [2]int64
	for i := range header / 2 {
		if header%2 == 1 {
			values, packed = append(values, T(math.Float64frombits(binary.LittleEndian.Uint64(packed)))), packed[8:]
			continue
		}
		change, size := binary.Varint(packed)
		before[i%2] += change
		values, packed = append(values, T(float64(before[i%2])/100)), packed[size:]
	}
	return values, packed
}

// packRuns writes run lengths as the text that pycocotools reads. Each character holds five bits of a signed number,
// lowest first, and a sixth that says whether more follow. From the fourth on, a number is the difference from the
// length two places before.
func packRuns(out []byte, lengths []float64) []byte {
	for i, length := range lengths {
		n := int64(length)
		if i > 2 {
			n -= int64(lengths[i-2])
		}
		for ; n < -16 || n >= 16; n >>= 5 {
			out = append(out, '0'+0x20+byte(n&0x1f))
		}
		out = append(out, '0'+byte(n&0x1f))
	}
	return out
}

// A place is some bytes of an arena. It has no pointer, so the collector need not scan a million annotations.
type place struct{ block, from, to uint32 }

// An arena holds many short runs of bytes in large blocks, which never move.
type arena struct{ blocks [][]byte }

func (a *arena) keep(data []byte) place {
	const firstBlockBytes, mostDoublings = 4 << 10, 8
	if len(data) == 0 {
		return place{}
	}
	last := len(a.blocks) - 1
	if last < 0 || len(data) > cap(a.blocks[last])-len(a.blocks[last]) {
		last++
		a.blocks = append(a.blocks, make([]byte, 0, max(firstBlockBytes<<min(last, mostDoublings), len(data))))
	}
	from := len(a.blocks[last])
	a.blocks[last] = append(a.blocks[last], data...)
	return place{uint32(last), uint32(from), uint32(from + len(data))}
}

func (a *arena) at(p place) []byte {
	if p.to == 0 {
		return nil
	}
	return a.blocks[p.block][p.from:p.to]
}
