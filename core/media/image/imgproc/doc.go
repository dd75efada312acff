// Package imgproc holds the pixel kernels of augmentation: warps, lookup tables, filters and noise. It knows nothing
// of expressions or of their draws.
//
// Each kernel has a scalar form, which defines its result, and an AVX2 form that gives the same bytes. They work in
// integers, so the bytes are also the same on any processor. A kernel allocates nothing, and may read and write up to
// raster.Slack bytes past the end of an image unless it says otherwise.
package imgproc

/*
#cgo CFLAGS: -O3 -std=c11 -Wall -fvisibility=hidden
#include "native.h"
*/
import "C"

import (
	"unsafe"

	"headrace/core/media/image/raster"
)

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

func native(p raster.Pixels) C.imgproc_image {
	return C.imgproc_image{
		data: bytePointer(p.Data), stride: C.size_t(p.Stride),
		width: C.int(p.W), height: C.int(p.H), channels: C.int(p.Channels),
	}
}

func useVectors() C.bool { return C.bool(raster.UseVectors) }
