package image

import (
	"fmt"

	"headrace/core/media/image/codec"
	"headrace/core/media/image/geometry"
	"headrace/core/media/image/raster"
)

// A frame is the image part-way through a recipe. Steps only describe what is to happen, until one comes that
// does not fit the form
//
//	source → region → resample to size → window → mirror and flip → tables
//
// and then a single pass carries it out. So only the pixels that reach the result are decoded or computed.
type frame struct {
	work      *workspace
	maxPixels int
	channels  int
	wide      bool

	file   codec.File    // the source, while encoded is set
	source raster.Pixels // the source otherwise
	owned  bool          // the source is a canvas of this frame's, so it may be changed in place

	encoded    bool
	region     raster.Rect
	resampled  bool
	sizeW      int
	sizeH      int
	filter     filter
	window     raster.Rect
	mirrored   bool
	upsideDown bool
	recolouring

	canvas int // which of the workspace's canvases is free
	skips  int // how many of the next actions with_probability has ruled out

	trail *geometry.Trail // Every method that moves pixels adds to it. It is nil unless labels follow the picture.
}

// start forgets the pending steps, and makes the frame a whole source of w by h.
func (f *frame) start(w, h int) {
	f.region = raster.Rect{X: 0, Y: 0, W: w, H: h}
	f.window, f.sizeW, f.sizeH = f.region, w, h
	f.resampled, f.mirrored, f.upsideDown, f.mapped = false, false, false, false
}

func (f *frame) size() (w, h int) { return f.window.W, f.window.H }

// crop keeps r, which lies within the frame.
func (f *frame) crop(r raster.Rect) {
	f.trail.Crop(r.X, r.Y, r.W, r.H)
	f.narrow(r)
}

// narrow is crop, without a mark on the trail.
func (f *frame) narrow(r raster.Rect) {
	if f.mirrored {
		r.X = f.window.W - r.X - r.W
	}
	if f.upsideDown {
		r.Y = f.window.H - r.Y - r.H
	}
	if f.resampled {
		f.window = raster.Rect{X: f.window.X + r.X, Y: f.window.Y + r.Y, W: r.W, H: r.H}
		return
	}
	f.region = raster.Rect{X: f.region.X + r.X, Y: f.region.Y + r.Y, W: r.W, H: r.H}
	f.window, f.sizeW, f.sizeH = raster.Rect{X: 0, Y: 0, W: r.W, H: r.H}, r.W, r.H
}

// cropPadded keeps r, and gives whatever part of it lies outside the frame the colour fill.
func (f *frame) cropPadded(r raster.Rect, fill []byte) error {
	w, h := f.size()
	x, y := max(r.X, 0), max(r.Y, 0)
	inside := raster.Rect{X: x, Y: y, W: min(r.X+r.W, w) - x, H: min(r.Y+r.H, h) - y}
	if inside == r {
		f.crop(r)
		return nil
	}
	f.trail.Crop(r.X, r.Y, r.W, r.H)
	canvas, err := f.newCanvas(r.W, r.H)
	if err != nil {
		return err
	}
	repeat(canvas.Data[:r.H*canvas.Stride], fill)
	if inside.W > 0 && inside.H > 0 {
		f.narrow(inside)
		err = f.render(canvas.Crop(raster.Rect{X: x - r.X, Y: y - r.Y, W: inside.W, H: inside.H}), nil)
	}
	f.adopt(canvas)
	return err
}

func (f *frame) resize(w, h int, with filter) error {
	if w == f.window.W && h == f.window.H {
		return nil
	}
	if max(w, h) > f.maxPixels {
		return f.tooLarge(w, h)
	}
	if f.resampled || f.mirrored || f.upsideDown || f.mapped {
		if err := f.settle(); err != nil {
			return err
		}
	}
	f.trail.Resize(w, h)
	f.resampled, f.filter = true, with
	f.window, f.sizeW, f.sizeH = raster.Rect{X: 0, Y: 0, W: w, H: h}, w, h
	return nil
}

// mirror swaps left and right.
func (f *frame) mirror() {
	f.trail.Mirror()
	f.mirrored = !f.mirrored
}

// settle carries out the pending steps. The source is then dense, and may be changed in place.
func (f *frame) settle() error {
	if f.owned && !f.resampled && !f.mirrored && !f.upsideDown && f.region.W == f.source.W && f.region.H == f.source.H {
		f.applyTables(f.source)
		f.mapped = false
		return nil
	}
	canvas, err := f.newCanvas(f.size())
	if err != nil {
		return err
	}
	err = f.render(canvas, nil)
	f.adopt(canvas)
	return err
}

func (f *frame) newCanvas(w, h int) (raster.Pixels, error) {
	if w*h > f.maxPixels {
		return raster.Pixels{}, f.tooLarge(w, h)
	}
	return f.work.canvases[f.canvas].TakePixels(w, h, f.pixelBytes()), nil
}

func (f *frame) adopt(canvas raster.Pixels) {
	f.source, f.encoded, f.owned, f.canvas = canvas, false, true, 1-f.canvas
	f.start(canvas.W, canvas.H)
}

func (f *frame) checkSize() error {
	if w, h := f.size(); w*h > f.maxPixels {
		return f.tooLarge(w, h)
	}
	return nil
}

func (f *frame) tooLarge(w, h int) error {
	return fmt.Errorf("would grow to %s high and %s wide, over the limit of %s pixels "+
		"(resize to a fixed height and width, or raise max_pixels in decode_image)",
		raster.Grouped(h), raster.Grouped(w), raster.Grouped(f.maxPixels))
}

// shrink is the factor by which a JPEG is scaled in the DCT. That is a cruder filter than ours, so it leaves ours
// at least 2 times to shrink, and more as it keeps fewer of a block's frequencies. With less, detailed photographs
// are 2 levels or more from Pillow's result on average.
func (f *frame) shrink() int {
	if !f.encoded || !f.file.CanShrink() || !f.resampled || f.filter == nearest {
		return 1
	}
	switch ratio := min(f.region.W/f.sizeW, f.region.H/f.sizeH); {
	case ratio >= 32:
		return 8
	case ratio >= 9:
		return 4
	case ratio >= 4:
		return 2
	}
	return 1
}

// render writes the frame to dst, which has its size.
func (f *frame) render(dst raster.Pixels, as *format) error {
	if f.mapped && as != nil { // Looking floats up in a composed table takes twice as long as these two passes.
		if err := f.settle(); err != nil {
			return err
		}
	}
	w, shrink := f.work, f.shrink()
	var originX, originY int
	if shrink > 1 {
		originX, originY = f.file.Origin(shrink)
	}
	s := float64(shrink)
	w.x = w.axes[0].get(span{float64(originX+f.region.X) / s, float64(f.region.W) / s, f.sizeW, f.window.X, f.window.W, f.filter, f.mirrored})
	w.y = w.axes[1].get(span{float64(originY+f.region.Y) / s, float64(f.region.H) / s, f.sizeH, f.window.Y, f.window.H, f.filter, false})
	if w.y.taps*dst.W > 4*f.maxPixels {
		return f.tooLarge(dst.W, f.region.H)
	}
	needed := raster.Rect{X: w.x.lo, Y: w.y.lo, W: w.x.hi - w.x.lo, H: w.y.hi - w.y.lo}
	if !f.encoded {
		f.write(f.source.Crop(needed), dst, as)
		return nil
	}
	src, err := w.decode(&f.file, needed, shrink)
	if err == nil {
		f.write(src, dst, as)
	}
	return err
}
