package imgproc

// #include "native.h"
import "C"

import "headrace/core/media/image/raster"

// A Distribution is equally likely values, as bit patterns.
type Distribution [1 << C.IMGPROC_NOISE_BITS]uint32

// Noise fills p with independent draws. Each "pixel" of p is one value of 1, 2 or 4 bytes, at any alignment. It touches
// nothing outside p.
func Noise(p raster.Pixels, from *Distribution, seed uint64) {
	C.imgproc_noise(native(p), (*C.uint32_t)(&from[0]), C.uint64_t(seed), useVectors())
}
