package imgproc

// #include "native.h"
import "C"

import (
	"math"

	"headrace/core/media/image/raster"
)

// Sharpen moves each pixel away from its smoothed value by a factor from 0 to under 8, where 1 changes nothing. As in
// Pillow and torchvision, the outermost pixels stay as they are, and so does the last of four channels.
func Sharpen(src, dst raster.Pixels, factor float64) {
	C.imgproc_sharpen(native(src), native(dst), C.int(math.Round(factor*C.IMGPROC_ONE)), useVectors())
}
