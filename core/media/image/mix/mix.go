// Package mix has the kernels and the draws of MixUp and CutMix, which mix each image of a batch with another.
//
// A batch is changed in place. Partners form cycles, so one strip of one image is all that must be kept aside.
package mix

// #cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
// #cgo LDFLAGS: -lm
// #cgo noescape mix_blend
// #cgo nocallback mix_blend
// #include "mix.h"
import "C"

import (
	"slices"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/core/media/image/raster"
)

var dtypes = map[column.Kind]C.int{
	column.Uint8: C.MIX_UINT8, column.Float16: C.MIX_FLOAT16, column.BFloat16: C.MIX_BFLOAT16,
	column.Float32: C.MIX_FLOAT32, column.Float64: C.MIX_FLOAT64,
}

// Blends reports whether values of a kind can be blended.
func Blends(k column.Kind) bool {
	_, ok := dtypes[k]
	return ok
}

// A Pairing says which other example each is mixed with.
type Pairing int

// The pairings.
const (
	Previous Pairing = iota // The one before it, and for the first the last, as in torchvision.
	Opposite                // The one that is as far from the other end, as in timm.
)

// A Batch is Len examples of one size, one after another.
type Batch struct {
	Data    []byte
	Kind    column.Kind
	Len     int
	Pairing Pairing
}

// stripBytes keeps the strip that is carried from one example to the next in the CPU's cache.
const stripBytes = 16 << 10

// eachCycle passes on the examples of each cycle of partners. Each is the partner of the next, and the last of the first.
func (b Batch) eachCycle(visit func(examples [][]byte)) {
	size, examples := len(b.Data)/b.Len, make([][]byte, b.Len)
	for i := range examples {
		examples[i] = b.Data[i*size:][:size]
	}
	if b.Pairing == Previous {
		visit(examples)
		return
	}
	for i, j := 0, b.Len-1; i < j; i, j = i+1, j-1 {
		visit([][]byte{examples[i], examples[j]})
	}
}

// Blend replaces each example with itself times weight, plus its partner times the rest. Bytes are rounded to nearest.
func (b Batch) Blend(weight float64) {
	if weight == 1 || b.Len < 2 {
		return
	}
	dtype, width, carried := dtypes[b.Kind], b.Kind.Width(), make([]byte, stripBytes)
	b.eachCycle(func(examples [][]byte) {
		last := examples[len(examples)-1]
		for from := 0; from < len(last); from += stripBytes {
			n := copy(carried, last[from:]) / width
			for _, own := range examples {
				C.mix_blend(unsafe.Pointer(&own[from]), unsafe.Pointer(&carried[0]), C.size_t(n), dtype, C.double(weight), C.bool(raster.UseVectors))
			}
		}
	})
}

// A Layout says where an example's pixels lie: it is Planes of Height by Width, with PixelValues values in each place.
type Layout struct{ Planes, Height, Width, PixelValues int }

// A Box is the pixels from Left and Top up to Right and Bottom.
type Box struct{ Left, Top, Right, Bottom int }

// Paste gives each example its partner's pixels within a box.
func (b Batch) Paste(l Layout, box Box) {
	pixel := l.PixelValues * b.Kind.Width()
	width, starts := (box.Right-box.Left)*pixel, []int{}
	if width == 0 || b.Len < 2 {
		return
	}
	for plane := range l.Planes {
		for y := box.Top; y < box.Bottom; y++ {
			starts = append(starts, ((plane*l.Height+y)*l.Width+box.Left)*pixel)
		}
	}
	rows := max(stripBytes/width, 1)
	carried := make([]byte, rows*width)
	b.eachCycle(func(examples [][]byte) {
		last := len(examples) - 1
		for strip := range slices.Chunk(starts, rows) {
			for row, from := range strip {
				copy(carried[row*width:], examples[last][from:][:width])
			}
			for i := last; i > 0; i-- {
				for _, from := range strip {
					copy(examples[i][from:][:width], examples[i-1][from:])
				}
			}
			for row, from := range strip {
				copy(examples[0][from:][:width], carried[row*width:])
			}
		}
	})
}
