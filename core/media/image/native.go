package image

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#include "native.h"
*/
import "C"

import (
	"unsafe"

	"headrace/arrowio/column"
	"headrace/core/media/image/raster"
)

const (
	formatPeriod = C.IMAGE_PERIOD
	jitterOne    = C.IMAGE_ONE
)

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

func (a *axis) native() C.image_axis {
	return C.image_axis{
		start:   (*C.int32_t)(unsafe.SliceData(a.start)),
		weights: (*C.int16_t)(unsafe.SliceData(a.weights)),
		taps:    C.int(a.taps),
		shift:   C.int(a.shift),
	}
}

func (f *format) native() C.image_format {
	if f == nil {
		return C.image_format{dtype: C.IMAGE_UINT8}
	}
	dtype := C.int(C.IMAGE_FLOAT32)
	switch f.dtype {
	case column.Float16:
		dtype = C.IMAGE_FLOAT16
	case column.BFloat16:
		dtype = C.IMAGE_BFLOAT16
	}
	return C.image_format{
		dtype:  dtype,
		planar: C.bool(f.planar),
		tables: C.int(f.channels),
		table:  (*C.uint32_t)(&f.table[0]),
		scale:  (*C.float)(&f.scale[0]),
		bias:   (*C.float)(&f.bias[0]),
	}
}

// runPass resamples src by the workspace's two axes, and writes it to dst in the format f (nil for uint8).
func (w *workspace) runPass(src, dst raster.Pixels, f *format, upsideDown bool) {
	rowBytes := raster.RoundUp(dst.W*src.Channels+raster.Slack, 64)
	workBytes, planarBytes := (w.y.taps+1)*rowBytes+(src.W+w.x.taps)*src.Channels+raster.Slack, 0
	if raster.UseAVX512() && src.Channels == 3 && min(w.x.taps, w.y.taps) > 0 && max(w.x.taps, w.y.taps) <= C.IMAGE_PLANAR_TAPS {
		planarBytes = int(C.image_planar_work_bytes(C.int(src.W), C.int(dst.W), C.int(w.x.taps), C.int(w.y.taps)))
	}
	work := w.rows.Take(workBytes + planarBytes)
	var planarWork []byte
	if planarBytes > 0 {
		planarWork = work[workBytes:]
	}
	C.image_run_pass(C.image_pass{
		src: bytePointer(src.Data), src_stride: C.size_t(src.Stride), src_bytes: C.size_t(len(src.Data)),
		src_width: C.int(src.W), src_height: C.int(src.H), channels: C.int(src.Channels),
		x: w.x.native(), y: w.y.native(), width: C.int(dst.W), height: C.int(dst.H), format: f.native(),
		dst: bytePointer(dst.Data), dst_stride: C.size_t(dst.Stride), upside_down: C.bool(upsideDown),
		work: bytePointer(work), row_bytes: C.size_t(rowBytes), vectors: C.bool(raster.UseVectors),
		planar_work: bytePointer(planarWork),
	})
}

// adjust applies one of color_jitter's adjustments to a dense image of 1, 3 or 4 channels.
func adjust(p raster.Pixels, kind, factor int) {
	C.image_adjust(bytePointer(p.Data), C.size_t(p.W*p.H), C.int(p.Channels), C.int(kind), C.int(factor),
		C.bool(raster.UseVectors))
}
