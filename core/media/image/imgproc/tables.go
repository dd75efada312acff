package imgproc

// #include "native.h"
import "C"

import (
	"slices"

	"headrace/core/media/image/raster"
)

// A Table says what each level becomes.
type Table [256]byte

// NewTable tabulates a function, whose results it limits to the range of a byte.
func NewTable(of func(level int) int) (t Table) {
	for level := range t {
		t[level] = byte(max(0, min(255, of(level))))
	}
	return t
}

// Identity changes no level.
var Identity = NewTable(func(level int) int { return level })

// Then changes t to do what it did, and then what next does.
func (t *Table) Then(next *Table) {
	for level, v := range t {
		t[level] = next[v]
	}
}

// Tables has a table for each channel of an image with up to four.
type Tables [4]Table

// Lookup maps p's levels in place. It touches nothing outside p.
func Lookup(p raster.Pixels, t *Tables) {
	alike := !slices.ContainsFunc(t[1:p.Channels], func(other Table) bool { return other != t[0] })
	C.imgproc_lookup(native(p), (*C.uint8_t)(&t[0][0]), C.bool(alike), useVectors())
}

// AutoContrast returns the tables that stretch each channel of a dense image to the full range.
func AutoContrast(p raster.Pixels) (t Tables) {
	extremes := uint64(C.imgproc_extremes(native(p), useVectors()))
	for c := range p.Channels {
		t[c] = Identity
		if lo, hi := int(byte(extremes>>(8*c))), int(byte(extremes>>(32+8*c))); lo < hi {
			t[c] = NewTable(func(level int) int { return (level - lo) * 255 / (hi - lo) })
		}
	}
	return t
}

// Equalize returns the tables that flatten each channel's histogram, as Pillow and torchvision compute them. It counts
// in work.
func Equalize(p raster.Pixels, work *Histogram) (t Tables) {
	*work = Histogram{}
	C.imgproc_histogram(native(p), (*C.uint32_t)(&work[0][0]))
	for c := range p.Channels {
		counts, brightest := &work[c], 255
		for counts[brightest] == 0 {
			brightest--
		}
		t[c] = Identity
		if step := (p.W*p.H - int(counts[brightest])) / 255; step > 0 {
			darker := step / 2
			for level, n := range counts {
				t[c][level] = byte(min(darker/step, 255))
				darker += int(n)
			}
		}
	}
	return t
}

// A Histogram counts the levels of up to four channels.
type Histogram [4][256]uint32
