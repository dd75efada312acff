package codec

import (
	"math"
	"math/bits"
)

// codebookBytes returns about how much memory libvorbis takes for the codebooks in a setup header (Vorbis I, section
// 3.2.1). It stops counting beyond limit, and leaves it to libvorbis to find fault with the header.
func codebookBytes(setup []byte, limit int) (size int) {
	const entryBytes, valueBytes = 32, 4
	at := 8 * len("\x05vorbis")
	take := func(n int) (value int) {
		for i := range n {
			if b := (at + i) / 8; b < len(setup) {
				value |= int(setup[b]>>((at+i)%8)&1) << i
			}
		}
		at += n
		return value
	}
	for range take(8) + 1 {
		at += 24 // A pattern that marks the codebook.
		dimensions, entries := take(16), take(24)
		if size += entries * (entryBytes + dimensions*valueBytes); size > limit {
			break
		}
		if ordered := take(1) == 1; ordered {
			at += 5
			for left := entries; left > 0 && at < 8*len(setup); {
				left -= take(bits.Len(uint(left)))
			}
		} else if sparse := take(1) == 1; sparse {
			for range entries {
				used := take(1)
				at += 5 * used
			}
		} else {
			at += 5 * entries
		}
		lookup, values := take(4), entries*dimensions
		if lookup == 0 {
			continue
		} else if lookup == 1 && dimensions > 0 {
			values = int(math.Pow(float64(entries)+0.5, 1/float64(dimensions)))
		}
		at += 64 // The least value, and the step between values.
		width := take(4) + 1
		at += 1 + values*width
	}
	return size
}
