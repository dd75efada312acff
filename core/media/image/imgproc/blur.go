package imgproc

// #include "native.h"
import "C"

import (
	"math"

	"headrace/core/media/image/raster"
)

// MaxKernelSize is the most pixels that Blur reads along an axis.
const MaxKernelSize = 2*C.IMGPROC_MAX_RADIUS + 1

// Blur filters src with a Gaussian that is cut off at an odd width and height. Beyond its edges, the image is reflected
// about its outermost pixels. dst is dense.
func Blur(src, dst raster.Pixels, width, height int, sigma float64, work *raster.Buffer) {
	x, y := gaussian(width/2, sigma), gaussian(height/2, sigma)
	row := work.Take(2*(src.W+2*int(x.radius))*src.Channels + raster.Slack)
	C.imgproc_blur(native(src), native(dst), x, y, bytePointer(row), useVectors())
}

// gaussian leaves out the taps whose weights round to nothing, so a wide kernel costs only what its sigma needs.
func gaussian(radius int, sigma float64) (axis C.imgproc_blur_axis) {
	var exact [C.IMGPROC_MAX_RADIUS + 1]float64
	var rounded [len(exact)]int16
	exact[0] = 0.5 // The centre is paired with itself.
	for t := 1; t <= radius; t++ {
		distance := float64(t) / sigma
		exact[t] = math.Exp(-0.5 * distance * distance)
	}
	for t, weight := range appendRounded(rounded[:0], exact[:radius+1], C.IMGPROC_BLUR_TOTAL) {
		if axis.weights[t] = C.int16_t(weight); weight != 0 {
			axis.radius = C.int(t)
		}
	}
	return axis
}
