package image

import (
	"errors"

	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

// A need is the region of a file that a view reads, at the scale at which it reads it. A view that is all padding has
// the zero need.
type need struct {
	region raster.Rect
	shrink int
}

// sharing is what a workspace keeps while several views read one file.
type sharing struct {
	surveying bool
	surveyed  need

	region raster.Rect // What pixels holds of the file; empty if each view is to decode for itself.
	pixels raster.Pixels
}

// errSurveyed stops a view where it would first read its file.
var errSurveyed = errors.New("has been surveyed")

// decode is Decoder.Decode, for a file that other views may read too.
func (w *workspace) decode(file *codec.File, r raster.Rect, shrink int) (raster.Pixels, error) {
	switch s := &w.sharing; {
	case s.surveying:
		s.surveyed = need{r, shrink}
		return raster.Pixels{}, errSurveyed
	case s.region.W > 0:
		return s.pixels.Crop(raster.Rect{X: r.X - s.region.X, Y: r.Y - s.region.Y, W: r.W, H: r.H}), nil
	}
	return w.decoder.Decode(file, r, shrink)
}

// shareDecoding writes each view of the workspace's frame, which is an opened file. It first finds what they need, and
// then decodes only the rectangle around that. A view must have the bytes that it would have alone, so those for
// which a JPEG is scaled in the DCT share a decoding only with others of their scale.
func (w *workspace) shareDecoding(runs []viewRun, mostBytes int) (err error) {
	opened := w.frame
	for i := range runs {
		w.frame, w.sharing = opened, sharing{surveying: true}
		if err := runs[i].survey(&w.frame); err != nil {
			return err
		}
		runs[i].need = w.sharing.surveyed
	}
	for _, shrink := range [...]int{0, 1, 2, 4, 8} {
		w.sharing = sharing{region: commonRegion(runs, shrink, mostBytes/opened.pixelBytes())}
		if s := &w.sharing; s.region.W > 0 {
			w.frame = opened
			if s.pixels, err = w.decoder.Decode(&w.frame.file, s.region, shrink); err != nil {
				return err
			}
		}
		for i := range runs {
			if runs[i].need.shrink != shrink {
				continue
			}
			w.frame = opened
			if err := runs[i].write(&w.frame, runs[i].out.Next); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey takes the view's steps as far as the first that reads the file.
func (v *viewRun) survey(f *frame) error {
	err := v.act(f, v.generators)
	if err == nil && f.encoded {
		if err = f.checkSize(); err == nil {
			w, h := f.size()
			err = f.render(raster.Pixels{W: w, H: h, Channels: f.channels}, nil)
		}
	}
	if errors.Is(err, errSurveyed) {
		return nil
	}
	return err
}

// commonRegion returns the rectangle around what the views of one scale need. It is empty if they are small parts of
// a picture so large that it would have more than mostPixels.
func commonRegion(runs []viewRun, shrink, mostPixels int) (all raster.Rect) {
	largest := 0
	for i := range runs {
		if r := runs[i].need.region; runs[i].need.shrink == shrink {
			all, largest = all.Union(r), max(largest, r.W*r.H)
		}
	}
	if all.W*all.H > max(mostPixels, largest) {
		return raster.Rect{}
	}
	return all
}
