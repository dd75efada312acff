package image

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/imgproc"
	"headrace/core/media/image/raster"
)

// Nothing in this file moves a pixel, so masks, boxes and keypoints need not follow it.

// A recolouring is what a frame has yet to do to its pixels' values. Tables compose, so a run of them costs one pass.
type recolouring struct {
	mapped   bool // the tables are pending
	tables   imgproc.Tables
	erasures []erasure // those that follow normalize
}

func hasColours(channels int) bool { return channels == 1 || channels == 3 || channels == 4 }

// isMask reports whether the image is a mask, for a step that then acts otherwise.
func (c *compiler) isMask() bool {
	c.reliesOnMask = c.reliesOnMask || c.mask
	return c.mask
}

// onColours ends the add of a step that only changes colours, whose arguments had the error given. A mask has no
// colours, and is left alone. As in torchvision, one recipe then serves a picture and its mask.
func (c *compiler) onColours(step string, given error, act action) (action, error) {
	if c.isMask() {
		return nil, given
	}
	if c.channels != column.Unknown && !hasColours(c.channels) {
		return nil, fmt.Errorf("it needs 1, 3 or 4 channels, and the image has %d", c.channels)
	}
	return func(f *frame, g expr.Generator) error {
		if !hasColours(f.channels) {
			return fmt.Errorf("has %d channels, and %s needs 1, 3 or 4", f.channels, step)
		}
		return act(f, g)
	}, given
}

// mapLevels passes every colour channel through one table.
func (f *frame) mapLevels(t *imgproc.Table) {
	f.mapChannels(&imgproc.Tables{*t, *t, *t})
}

// mapChannels passes each colour channel through its own table, and leaves alpha alone.
func (f *frame) mapChannels(t *imgproc.Tables) {
	if !f.mapped {
		f.mapped, f.tables = true, *t
		f.tables[3] = imgproc.Identity
		return
	}
	for c := range min(f.channels, 3) {
		f.tables[c].Then(&t[c])
	}
}

func (f *frame) applyTables(p raster.Pixels) {
	if f.mapped {
		imgproc.Lookup(p, &f.tables)
	}
}

// convolve replaces the frame with what a kernel that reads neighbouring pixels makes of it.
func (f *frame) convolve(kernel func(src, dst raster.Pixels)) error {
	return f.redraw(f.window.W, f.window.H, kernel)
}

// write runs the pass whose axes are in the workspace, and then does what the frame has pending. Tables must not be
// pending unless as is nil.
func (f *frame) write(src, dst raster.Pixels, as *format) {
	if f.wide {
		f.work.runWidePass(src, dst, as, f.upsideDown)
	} else {
		f.work.runPass(src, dst, as, f.upsideDown)
	}
	if as == nil {
		f.applyTables(dst)
		return
	}
	for i := range f.erasures {
		f.erasures[i].paint(dst, as.dtype.Width(), as.planar)
	}
}
