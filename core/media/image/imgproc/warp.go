package imgproc

// #include "native.h"
import "C"

import (
	"math"
	"sync"
	"unsafe"

	"headrace/core/media/image/raster"
)

// An Interpolation is how a warp reads between pixels. Its value is the number of pixels that it reads along an axis.
type Interpolation int

// None of the filters widens when a warp shrinks the image.
const (
	Nearest  Interpolation = 1
	Bilinear Interpolation = 2
	Bicubic  Interpolation = 4
)

var warpWeights = map[Interpolation]func() []int16{
	Nearest:  func() []int16 { return nil },
	Bilinear: tabulate(func(d float64) []float64 { return []float64{1 - d, d} }),
	// The cubic of Pillow's transform, which is Keys's with a = -1. For the d of a table, the sums are exact.
	Bicubic: tabulate(func(d float64) []float64 {
		return []float64{-d * (1 - d) * (1 - d), 1 - d*d*(2-d), d * (1 + d*(1-d)), -d * d * (1 - d)}
	}),
}

func tabulate(weightsAt func(d float64) []float64) func() []int16 {
	return sync.OnceValue(func() (table []int16) {
		for phase := range C.IMGPROC_PHASES + 1 {
			weights := weightsAt(float64(phase) / C.IMGPROC_PHASES)
			table = appendRounded(table, weights, 1<<C.IMGPROC_WEIGHT_BITS)
		}
		return table
	})
}

// appendRounded scales weights to integers that add up to exactly total, so that flat areas stay flat.
func appendRounded(out []int16, weights []float64, total float64) []int16 {
	var whole, sum float64
	for _, w := range weights {
		whole += w
	}
	given := 0
	for _, w := range weights {
		sum += w
		due := int(math.Round(sum / whole * total))
		out, given = append(out, int16(due-given)), due
	}
	return out
}

// Warp gives each pixel of dst the colour of src at the place that inverse, two rows of three, maps its centre to.
// Pixel i reaches from i to i+1. As in Pillow, a place outside src takes its colour from fill, which is a whole row of
// dst, and a filter that reaches over the edge repeats the edge. dst is dense.
func Warp(src, dst raster.Pixels, inverse [6]float64, with Interpolation, fill []byte) {
	job := C.imgproc_warp_job{
		src: native(src), dst: native(dst), taps: C.int(with),
		weights: (*C.int16_t)(unsafe.SliceData(warpWeights[with]())),
		fill:    bytePointer(fill), vectors: useVectors(),
	}
	for i, v := range inverse {
		job.inverse[i] = C.double(v)
	}
	C.imgproc_warp(job)
}
