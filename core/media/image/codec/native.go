package codec

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo LDFLAGS: -ljpeg
#include "jpeg_patches.h"
*/
import "C"

import (
	"fmt"
	"unsafe"

	"headrace/core/media/image/raster"
)

// libjpegVersion is that of the headers, as in 2001005 for libjpeg-turbo 2.1.5.
const libjpegVersion = C.LIBJPEG_TURBO_VERSION_NUMBER

func environmentWasHidden() bool { return bool(C.image_environment_was_hidden()) }

// jpegState holds no pointers, so it can live in Go's heap and needs no finaliser.
type jpegState = C.image_jpeg_state

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

// decodeJPEG decodes the region r of the image as shrunk by 1, 2, 4 or 8.
func (d *Decoder) decodeJPEG(f *File, r raster.Rect, shrink int, own patches) (raster.Pixels, error) {
	channels := f.mode.Channels()
	if d.jpeg == nil {
		d.jpeg = new(jpegState)
	}
	stride := raster.RoundUp((r.W+C.IMAGE_JPEG_MARGIN)*max(channels, f.components), 32)
	out := d.decoded.Take(stride * r.H)
	var scan []byte
	if own.huffman && f.scans == 1 {
		scan = d.compressed.Take(len(f.data) + C.IMAGE_SCAN_SLACK)
	}
	var coefficients []byte
	if f.progressive || f.scans > 1 {
		coefficients = d.coefficients.Take(f.blocks * C.IMAGE_BLOCK_BYTES)
	}
	column := int(C.image_decode_jpeg(C.image_jpeg_request{
		data: bytePointer(f.data), size: C.size_t(len(f.data)),
		full_width: C.int(f.w), full_height: C.int(f.h), shrink: C.int(shrink),
		x: C.int(r.X), y: C.int(r.Y), width: C.int(r.W), height: C.int(r.H), channels: C.int(channels),
		out: bytePointer(out), stride: C.size_t(stride), scan: bytePointer(scan), state: d.jpeg,
		own_idct: C.bool(own.idct), avx2: C.bool(raster.UseAVX2),
		coefficients: bytePointer(coefficients), coefficient_bytes: C.size_t(len(coefficients)),
	}))
	if column < 0 {
		return raster.Pixels{}, fmt.Errorf("is a corrupt JPEG (%s)", C.GoString(&d.jpeg.message[0]))
	}
	return raster.Pixels{Data: out[column*channels:], W: r.W, H: r.H, Channels: channels, Stride: stride}, nil
}

// unfilter undoes PNG's filters on count rows, which follow a row of zeros in rows.
func unfilter(rows []byte, rowBytes, count, pixelBytes int) bool {
	return bool(C.image_unfilter(bytePointer(rows[rowBytes+1:]), C.size_t(rowBytes), C.int(count),
		C.int(pixelBytes), C.bool(raster.UseAVX2)))
}
