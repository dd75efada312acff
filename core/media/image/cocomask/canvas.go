// Package cocomask draws COCO's polygons and run lengths. It sets the same pixels as pycocotools.
//
// The text of every error completes the phrase `field "masks" has ...`.
package cocomask

import (
	"headrace/arrowio/mem"
	"headrace/core/media/image/raster"
)

// A Canvas holds one mask at a time, of zeros and ones. It keeps the rectangle around what is drawn, so that a small
// object in a large picture costs little. Its zero value is ready for Reset.
type Canvas struct {
	account *mem.Account
	memory  mem.Buffer // All zeros outside drawn.
	claimed int

	w, h      int
	pixels    raster.Pixels
	crossings raster.Pixels // Scratch for Polygon. It is all zeros between calls.
	drawn     raster.Rect
}

// Reset makes the canvas an empty mask of w by h. It fails if its claim is refused.
func (c *Canvas) Reset(a *mem.Account, w, h int) error {
	for y := range c.drawn.H {
		clear(c.pixels.Crop(c.drawn).Row(y))
	}
	size := w * h
	if 2*size > len(c.memory.Bytes) {
		c.Release()
		c.account, c.claimed = a, 2*size
		if err := a.Claim(c.claimed); err != nil {
			return err
		}
		c.memory = a.Alloc(2 * size)
		clear(c.memory.Bytes)
	}
	c.w, c.h, c.drawn = w, h, raster.Rect{}
	c.pixels = raster.Pixels{Data: c.memory.Bytes[:size], W: w, H: h, Channels: 1, Stride: w}
	c.crossings = raster.Pixels{Data: c.memory.Bytes[size:], W: w, H: h, Channels: 1, Stride: w}
	return nil
}

// Drawn returns the part of the mask beyond which all is zero, and where that lies.
func (c *Canvas) Drawn() (raster.Pixels, raster.Rect) { return c.pixels.Crop(c.drawn), c.drawn }

// Release gives the canvas's memory back.
func (c *Canvas) Release() {
	if c.claimed > 0 {
		c.memory.Release()
		_ = c.account.Claim(-c.claimed)
	}
	*c = Canvas{}
}
