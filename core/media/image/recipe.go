package image

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

// An input is one image: a file's bytes, or a dense tensor and its shape. A recipe only reads it.
type input struct {
	Data  []byte
	Shape []int // nil for a file
}

// A recipe is a compiled chain of steps. It is immutable and safe for concurrent use.
type recipe struct {
	decoding *codec.Options // nil for a tensor
	actions  []action
	draws    []*expr.Draws // for each action; nil unless it is random
	format   *format       // nil for uint8

	mask         bool // its values are class numbers, which no step may blend unless it is told to
	reliesOnMask bool // as in expr.Program.ReliesOnMasks
	wide         bool // its samples are uint16, as wide.go describes
	flat         bool // the image has no channel axis
	clip         bool // each row is several images, as clip.go describes
	wantChannels int  // 0 unless an argument fixed a count that the input left open
	maxPixels    int  // of any image that a step makes

	dtype column.Kind
	shape []int // of the result, with -1 where it depends on the image
}

// An action is what a step between decoding and normalising does to one image. What it draws, and in what order,
// is part of the state format.
type action func(*frame, expr.Generator) error

func (p *recipe) act(f *frame, generators []expr.Generator) error {
	for i, act := range p.actions {
		if err := act(f, generators[i]); err != nil {
			return err
		}
	}
	return nil
}

// apply runs the recipe on an opened frame, with a generator for each action.
//
// dst is called at most once, with the result's shape (valid only during the call), and returns memory for it, at any
// alignment. apply can fail after that; the memory's content is then unspecified.
//
// The text of an error completes the phrase `field "jpg" ...`, as does that of open's.
func (p *recipe) apply(f *frame, generators []expr.Generator, dst func(shape []int) ([]byte, error)) error {
	if err := p.act(f, generators); err != nil {
		return err
	}
	if err := f.checkSize(); err != nil {
		return err
	}
	w, h := f.size()
	stride := w * f.channels * p.dtype.Width()
	out, err := dst(p.resultShape(&f.work.shape, h, w, f.channels))
	if err != nil {
		return errNoMemory
	}
	return f.render(raster.Pixels{Data: out, W: w, H: h, Channels: f.channels, Stride: stride}, p.format)
}

// open makes the workspace's frame the whole of an image.
func (p *recipe) open(work *workspace, src input) error {
	f := &work.frame
	*f = frame{work: work, maxPixels: p.maxPixels, wide: p.wide}
	if p.decoding != nil {
		err := f.file.Open(src.Data, p.decoding)
		f.encoded, f.channels = true, p.decoding.Mode.Channels()
		f.start(f.file.Size())
		return err
	}
	shape := src.Shape
	if len(shape) < 2 || len(shape) > 3 || p.flat != (len(shape) == 2) || slices.Min(shape) < 1 || slices.Max(shape) > maxSide {
		return fmt.Errorf("has the shape %v, which is not that of an image", slices.Clone(shape))
	}
	if channelsFirst(shape) {
		return fmt.Errorf("has the shape %d x %d x %d, which %w", shape[0], shape[1], shape[2], errChannelsFirst)
	}
	h, w := shape[0], shape[1]
	f.channels = 1
	if !p.flat {
		f.channels = shape[2]
	}
	if len(src.Data)/f.pixelBytes() < w*h {
		return fmt.Errorf("has %s bytes, too few for the shape %v", raster.Grouped(len(src.Data)), slices.Clone(shape))
	}
	if p.wantChannels != 0 && f.channels != p.wantChannels {
		return fmt.Errorf("has %s, but mean, std or fill has %d values", channelCount(f.channels), p.wantChannels)
	}
	f.source = raster.Pixels{Data: src.Data, W: w, H: h, Channels: f.pixelBytes(), Stride: w * f.pixelBytes()}
	f.maxPixels = max(f.maxPixels, w*h)
	f.start(w, h)
	return nil
}

// resultShape gives a flat image a channel axis only for the layout CHW.
func (p *recipe) resultShape(shape *[3]int, h, w, channels int) []int {
	if p.format != nil && p.format.planar {
		*shape = [3]int{channels, h, w}
		return shape[:]
	}
	*shape = [3]int{h, w, channels}
	if p.flat {
		return shape[:2]
	}
	return shape[:]
}

// errNoMemory is returned when dst or the account declines to supply memory.
var errNoMemory = errors.New("has no memory for its result")
