package image

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo LDFLAGS: -ljpeg
#include "native.h"
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// Tests turn these off, to compare each fast path with the plain one.
var (
	useAVX2       = bool(C.image_has_avx2())
	useOwnHuffman = true
)

const (
	slack        = C.IMAGE_SLACK
	formatPeriod = C.IMAGE_PERIOD
	jitterOne    = C.IMAGE_ONE
)

// jpegState holds no pointers, so it can live in Go's heap and needs no finaliser.
type jpegState = C.image_jpeg_state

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
	case Float16:
		dtype = C.IMAGE_FLOAT16
	case BFloat16:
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
func (w *workspace) runPass(src, dst pixels, f *format) {
	rowBytes := roundUp(dst.w*src.channels+slack, 64)
	work := w.rows.take((w.y.taps+1)*rowBytes + (src.w+w.x.taps)*src.channels + slack)
	C.image_run_pass(C.image_pass{
		src: bytePointer(src.data), src_stride: C.size_t(src.stride), src_bytes: C.size_t(len(src.data)),
		src_width: C.int(src.w), src_height: C.int(src.h), channels: C.int(src.channels),
		x: w.x.native(), y: w.y.native(), width: C.int(dst.w), height: C.int(dst.h), format: f.native(),
		dst: bytePointer(dst.data), dst_stride: C.size_t(dst.stride),
		work: bytePointer(work), row_bytes: C.size_t(rowBytes), avx2: C.bool(useAVX2),
	})
}

// decodeJPEG decodes the region r of the image as shrunk by 1, 2, 4 or 8.
func (w *workspace) decodeJPEG(f *file, r rect, shrink, channels int) (pixels, error) {
	if w.jpeg == nil {
		w.jpeg = new(jpegState)
	}
	stride := roundUp((r.w+C.IMAGE_JPEG_MARGIN)*max(channels, f.components), 32)
	out := w.decoded.take(stride * r.h)
	var scan []byte
	if useOwnHuffman && f.scans == 1 {
		scan = w.compressed.take(len(f.data) + C.IMAGE_SCAN_SLACK)
	}
	var coefficients []byte
	if f.progressive || f.scans > 1 {
		coefficients = w.coefficients.take(f.blocks * C.IMAGE_BLOCK_BYTES)
	}
	column := int(C.image_decode_jpeg(C.image_jpeg_request{
		data: bytePointer(f.data), size: C.size_t(len(f.data)),
		full_width: C.int(f.w), full_height: C.int(f.h), shrink: C.int(shrink),
		x: C.int(r.x), y: C.int(r.y), width: C.int(r.w), height: C.int(r.h), channels: C.int(channels),
		out: bytePointer(out), stride: C.size_t(stride), scan: bytePointer(scan), state: w.jpeg, avx2: C.bool(useAVX2),
		coefficients: bytePointer(coefficients), coefficient_bytes: C.size_t(len(coefficients)),
	}))
	if column < 0 {
		return pixels{}, fmt.Errorf("is a corrupt JPEG (%s)", C.GoString(&w.jpeg.message[0]))
	}
	return pixels{out[column*channels:], r.w, r.h, channels, stride}, nil
}

// unfilter undoes PNG's filters on count rows, which follow a row of zeros in rows.
func unfilter(rows []byte, rowBytes, count, pixelBytes int) bool {
	return bool(C.image_unfilter(bytePointer(rows[rowBytes+1:]), C.size_t(rowBytes), C.int(count),
		C.int(pixelBytes), C.bool(useAVX2)))
}

// adjust applies one of color_jitter's adjustments to a dense image of 1, 3 or 4 channels.
func adjust(p pixels, kind, factor int) {
	C.image_adjust(bytePointer(p.data), C.size_t(p.w*p.h), C.int(p.channels), C.int(kind), C.int(factor),
		C.bool(useAVX2))
}
