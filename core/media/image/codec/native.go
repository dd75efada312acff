package codec

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo LDFLAGS: -ljpeg -lwebp
#include "jpeg_patches.h"
*/
import "C"

import (
	"unsafe"

	"headrace/arrowio/inflate"
	"headrace/core/media/image/raster"
)

// libjpegVersion is that of the headers, as in 2001005 for libjpeg-turbo 2.1.5.
const libjpegVersion = C.LIBJPEG_TURBO_VERSION_NUMBER

// A smaller file is decoded sooner than the tables of jpeg_baseline.h are built.
const smallestBaselineFile = 2000

func environmentWasHidden() bool { return bool(C.image_environment_was_hidden()) }

// jpegState holds no pointers, so it can live in Go's heap and needs no finaliser.
type jpegState = C.image_jpeg_state

func bytePointer(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

// decodeJPEG decodes the region r of the image as shrunk by 1, 2, 4 or 8.
func (d *Decoder) decodeJPEG(f *File, r raster.Rect, shrink int, own patches) (raster.Pixels, error) {
	if f.jpeg.unterminated {
		const smallest = 8
		lastRow := raster.Rect{Y: (f.h - 1) / smallest, W: raster.CeilDiv(f.w, smallest), H: 1}
		if _, err := d.runLibjpeg(f, lastRow, smallest, patches{}, true); err != nil {
			return raster.Pixels{}, f.truncated()
		}
	}
	return d.runLibjpeg(f, r, shrink, own, false)
}

func (d *Decoder) runLibjpeg(f *File, r raster.Rect, shrink int, own patches, checkEnd bool) (raster.Pixels, error) {
	channels := f.mode.Channels()
	if d.jpeg == nil {
		d.jpeg = new(jpegState)
	}
	stride := raster.RoundUp((r.W+C.IMAGE_JPEG_MARGIN)*max(channels, f.jpeg.components), 32)
	out := d.decoded.Take(stride*r.H + 16)
	// libjpeg-turbo writes rows that are aligned to 32 bytes past the cache, and these are read again at once.
	if uintptr(unsafe.Pointer(&out[0]))%32 == 0 {
		out = out[16:]
	}
	var scan []byte
	if own.huffman && f.jpeg.scans == 1 {
		scan = d.compressed.Take(len(f.data) + C.IMAGE_SCAN_SLACK)
	}
	var coefficients, baseline []byte
	if f.jpeg.progressive || f.jpeg.scans > 1 {
		coefficients = d.coefficients.Take(f.jpeg.blocks * C.IMAGE_BLOCK_BYTES)
	} else if scan != nil && f.mode == RGB && len(f.data) >= smallestBaselineFile && raster.UseAVX512() {
		baseline = d.coefficients.Take(int(C.image_baseline_scratch_bytes(C.size_t(len(f.data)), C.int(r.W), C.int(shrink))))
	}
	column := int(C.image_decode_jpeg(C.image_jpeg_request{
		data: bytePointer(f.data), size: C.size_t(len(f.data)),
		full_width: C.int(f.w), full_height: C.int(f.h), shrink: C.int(shrink),
		x: C.int(r.X), y: C.int(r.Y), width: C.int(r.W), height: C.int(r.H), channels: C.int(channels),
		out: bytePointer(out), stride: C.size_t(stride), scan: bytePointer(scan), state: d.jpeg,
		own_idct: C.bool(own.idct), vectors: C.bool(raster.UseVectors),
		unterminated: C.bool(f.jpeg.unterminated), check_end: C.bool(checkEnd),
		coefficients: bytePointer(coefficients), coefficient_bytes: C.size_t(len(coefficients)),
		baseline_scratch: bytePointer(baseline),
	}))
	if column < 0 {
		return raster.Pixels{}, f.corrupt(C.GoString(&d.jpeg.message[0]))
	}
	return raster.Pixels{Data: out[column*channels:], W: r.W, H: r.H, Channels: channels, Stride: stride}, nil
}

// runLibwebp decodes the region r of a picture of w by h to out, as RGB or RGBA, and reports whether it could.
func runLibwebp(data []byte, w, h int, r raster.Rect, out raster.Pixels) bool {
	return bool(C.image_decode_webp(C.image_webp_request{
		data: bytePointer(data), size: C.size_t(len(data)), full_width: C.int(w), full_height: C.int(h),
		x: C.int(r.X), y: C.int(r.Y), width: C.int(r.W), height: C.int(r.H), channels: C.int(out.Channels),
		out: bytePointer(out.Data), stride: C.size_t(out.Stride),
	}))
}

// inflate fills out[:n] from a zlib stream, and reports whether it could. Both need slack after them. The stream's
// checksum is not read, since a PNG's chunks have their own.
func (d *Decoder) inflate(out []byte, n int, zlib []byte) bool {
	if len(zlib) < 2 || zlib[0]&15 != 8 || zlib[1]&32 != 0 {
		return false
	}
	if d.inflater == nil {
		d.inflater = new(inflate.Prefix)
	}
	clear(zlib[len(zlib) : len(zlib)+raster.Slack])
	return d.inflater.Fill(out[:n], zlib[2:], raster.UseAVX2())
}

// unfilter undoes PNG's filters on the first rowBytes of count rows, which follow a row of zeros in rows.
func unfilter(rows []byte, stride, rowBytes, count, pixelBytes int) bool {
	return bool(C.image_unfilter(bytePointer(rows[stride:]), C.size_t(stride), C.size_t(rowBytes), C.int(count),
		C.int(pixelBytes), C.bool(raster.UseVectors)))
}
