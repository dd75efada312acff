// Package vp8 decodes a region of a lossy WebP picture, as RFC 6386 defines it, to the very bytes that libwebp gives.
//
// It is only a fast path. libwebp is its scalar twin, and has the last word on any picture that it declines. It is
// faster because its arithmetic decoder has a shorter chain of dependent instructions, because it transforms, predicts and
// filters a whole macroblock at once without branches, and because it reconstructs only what the region depends on.
package vp8

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#include "vp8.h"
*/
import "C"

import (
	"unsafe"

	"headrace/core/media/image/raster"
)

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

// Decode writes the region r of a picture of w by h to out as RGB, and reports whether it did. data is the body of a
// VP8 chunk, r.X is even, and out has slack after it.
func Decode(data []byte, w, h int, r raster.Rect, out raster.Pixels, scratch *raster.Buffer) bool {
	if !raster.UseAVX2() {
		return false
	}
	return bool(C.vp8_decode(C.vp8_request{
		data: bytePointer(data), size: C.size_t(len(data)), full_width: C.int(w), full_height: C.int(h),
		x: C.int(r.X), y: C.int(r.Y), width: C.int(r.W), height: C.int(r.H),
		out: bytePointer(out.Data), stride: C.size_t(out.Stride),
		scratch: bytePointer(scratch.Take(int(C.vp8_scratch_bytes(C.int(w), C.int(r.Y+r.H))))),
	}))
}
