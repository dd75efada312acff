package image

import "fmt"

// A frame is the image part-way through a chain. Steps only describe what is to happen, until one comes that
// does not fit the form
//
//	source → region → resample to size → window → mirror
//
// and then a single pass carries it out. So only the pixels that reach the result are decoded or computed.
type frame struct {
	work      *workspace
	maxPixels int
	channels  int

	file   file   // the source, while encoded is set
	source pixels // the source otherwise

	encoded   bool
	region    rect
	resampled bool
	sizeW     int
	sizeH     int
	filter    filter
	window    rect
	mirrored  bool

	canvas int // which of the workspace's canvases is free
}

// start forgets the pending steps, and makes the frame a whole source of w by h.
func (f *frame) start(w, h int) {
	f.region = rect{0, 0, w, h}
	f.window, f.sizeW, f.sizeH = f.region, w, h
	f.resampled, f.mirrored = false, false
}

func (f *frame) size() (w, h int) { return f.window.w, f.window.h }

// crop keeps r, which lies within the frame.
func (f *frame) crop(r rect) {
	if f.mirrored {
		r.x = f.window.w - r.x - r.w
	}
	if f.resampled {
		f.window = rect{f.window.x + r.x, f.window.y + r.y, r.w, r.h}
		return
	}
	f.region = rect{f.region.x + r.x, f.region.y + r.y, r.w, r.h}
	f.window, f.sizeW, f.sizeH = rect{0, 0, r.w, r.h}, r.w, r.h
}

// cropPadded keeps r, and gives whatever part of it lies outside the frame the colour fill.
func (f *frame) cropPadded(r rect, fill []byte) error {
	w, h := f.size()
	x, y := max(r.x, 0), max(r.y, 0)
	inside := rect{x, y, min(r.x+r.w, w) - x, min(r.y+r.h, h) - y}
	if inside == r {
		f.crop(r)
		return nil
	}
	canvas, err := f.newCanvas(r.w, r.h)
	if err != nil {
		return err
	}
	all := canvas.data[:r.h*canvas.stride]
	for n := copy(all, fill); n < len(all); {
		n += copy(all[n:], all[:n])
	}
	if inside.w > 0 && inside.h > 0 {
		f.crop(inside)
		err = f.render(canvas.crop(rect{x - r.x, y - r.y, inside.w, inside.h}), nil)
	}
	f.adopt(canvas)
	return err
}

func (f *frame) resize(w, h int, with filter) error {
	if w == f.window.w && h == f.window.h {
		return nil
	}
	if max(w, h) > f.maxPixels {
		return f.tooLarge(w, h)
	}
	if f.resampled || f.mirrored {
		if err := f.settle(); err != nil {
			return err
		}
	}
	f.resampled, f.filter = true, with
	f.window, f.sizeW, f.sizeH = rect{0, 0, w, h}, w, h
	return nil
}

// settle carries out the pending steps. The source is then dense, and may be changed in place.
func (f *frame) settle() error {
	canvas, err := f.newCanvas(f.size())
	if err != nil {
		return err
	}
	err = f.render(canvas, nil)
	f.adopt(canvas)
	return err
}

func (f *frame) newCanvas(w, h int) (pixels, error) {
	if w*h > f.maxPixels {
		return pixels{}, f.tooLarge(w, h)
	}
	return f.work.canvases[f.canvas].image(w, h, f.channels), nil
}

func (f *frame) adopt(canvas pixels) {
	f.source, f.encoded, f.canvas = canvas, false, 1-f.canvas
	f.start(canvas.w, canvas.h)
}

func (f *frame) tooLarge(w, h int) error {
	return fmt.Errorf("would grow to %s high and %s wide, over the limit of %s pixels "+
		"(resize to a fixed height and width, or raise max_pixels in decode_image)",
		grouped(h), grouped(w), grouped(f.maxPixels))
}

// shrink is the factor by which a JPEG is scaled in the DCT. That is a cruder filter than ours, so it leaves ours
// at least 2 times to shrink, and more as it keeps fewer of a block's frequencies. With less, detailed photographs
// are 2 levels or more from Pillow's result on average.
func (f *frame) shrink() int {
	if !f.encoded || !f.file.isJPEG || !f.resampled || f.filter == nearest {
		return 1
	}
	switch ratio := min(f.region.w/f.sizeW, f.region.h/f.sizeH); {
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
func (f *frame) render(dst pixels, as *format) error {
	w, shrink := f.work, f.shrink()
	var originX, originY int
	if shrink > 1 {
		originX, originY = f.file.origin(shrink)
	}
	s := float64(shrink)
	w.x.build(span{float64(originX+f.region.x) / s, float64(f.region.w) / s, f.sizeW, f.window.x, f.window.w, f.filter, f.mirrored})
	w.y.build(span{float64(originY+f.region.y) / s, float64(f.region.h) / s, f.sizeH, f.window.y, f.window.h, f.filter, false})
	if w.y.taps*dst.w > 4*f.maxPixels {
		return f.tooLarge(dst.w, f.region.h)
	}
	needed := rect{w.x.lo, w.y.lo, w.x.hi - w.x.lo, w.y.hi - w.y.lo}
	if !f.encoded {
		w.runPass(f.source.crop(needed), dst, as)
		return nil
	}
	src, err := f.file.decode(w, needed, shrink)
	if err == nil {
		w.runPass(src, dst, as)
	}
	return err
}
