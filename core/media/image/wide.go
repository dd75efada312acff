package image

/*
#include "wide_pass.h"
*/
import "C"

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

// A wide image has samples of 16 bits, as depth maps and medical images do. In its raster.Pixels each sample counts as two
// channels, so whatever only moves pixels needs to know nothing of it. Resampling and normalising have a pass of their own.

// takesWide marks the steps that only move pixels, and so work on wide images. Any other is refused, unless it is on a mask, whose pixels
// are only ever moved, or comes after normalize.
type takesWide interface{ takesWide() }

func (*centerCrop) takesWide()         {}
func (*randomCrop) takesWide()         {}
func (*randomResizedCrop) takesWide()  {}
func (*resize) takesWide()             {}
func (*resizeToBucket) takesWide()     {}
func (*randomShortestSize) takesWide() {}
func (*pad) takesWide()                {}
func (*randomFlip) takesWide()         {}
func (*randomVerticalFlip) takesWide() {}
func (*randomRotation) takesWide()     {}
func (*randomAffine) takesWide()       {}

var (
	errNeedsBytes = errors.New(`it needs uint8 pixels, and the image is uint16; leave out dtype="uint16", or bring the ` +
		`values from 0 to 255 and cast("uint8")`)
	errWideWarp = errors.New(`a uint16 image is rotated and sheared only with interpolation="nearest"`)
)

// checkWide is called for a step that does something to each image.
func (c *compiler) checkWide(op expr.Op) error {
	if _, takes := op.(takesWide); c.wide && !takes && c.format == nil && !c.isMask() {
		return errNeedsBytes
	}
	return nil
}

// setSamples says whether the recipe starts from uint8 or uint16.
func (c *compiler) setSamples(kind column.Kind) { c.dtype, c.wide = kind, kind == column.Uint16 }

// white is the largest value of a sample.
func (p *recipe) white() int {
	if p.wide {
		return 0xffff
	}
	return 0xff
}

// appendSample adds a value's bytes to a pixel.
func (p *recipe) appendSample(pixel []byte, argument string, value int) ([]byte, error) {
	if value < 0 || value > p.white() {
		return nil, fmt.Errorf("%s must be from 0 to %s, not %d", argument, raster.Grouped(p.white()), value)
	}
	if pixel = append(pixel, byte(value)); p.wide {
		pixel = append(pixel, byte(value>>8))
	}
	return pixel, nil
}

func (f *frame) pixelBytes() int {
	if f.wide {
		return 2 * f.channels
	}
	return f.channels
}

// runWidePass is runPass for a wide image.
func (w *workspace) runWidePass(src, dst raster.Pixels, f *format, upsideDown bool) {
	channels := src.Channels / 2
	sums := (src.W + w.x.taps) * channels
	work := w.rows.Take(sums*(8+4) + dst.W*channels*2)
	C.image_run_wide_pass(C.image_pass{
		src: bytePointer(src.Data), src_stride: C.size_t(src.Stride),
		src_width: C.int(src.W), src_height: C.int(src.H), channels: C.int(channels),
		x: w.x.native(), y: w.y.native(), width: C.int(dst.W), height: C.int(dst.H), format: f.native(),
		dst: bytePointer(dst.Data), dst_stride: C.size_t(dst.Stride), upside_down: C.bool(upsideDown),
		work: bytePointer(work), vectors: C.bool(raster.UseVectors),
	})
}
