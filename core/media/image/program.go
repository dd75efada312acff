// Package image runs a chain of image steps on one image, and writes the result into the caller's memory.
// It knows nothing of columns, chunks or plans.
//
// A chain gives the same bytes as its steps run one at a time, on any processor, with one exception: a JPEG
// that is shrunk to a quarter or less straight after decoding, or after crops alone, is first scaled in the DCT.
package image

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/mem"
	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

// DType is the type of a result's values, spelled as in a plan.
type DType string

// The types that a chain can produce.
const (
	Uint8    DType = "uint8"
	Float32  DType = "float32"
	Float16  DType = "float16"
	BFloat16 DType = "bfloat16"
)

// Size is the number of bytes in one value.
func (d DType) Size() int {
	switch d {
	case Float32:
		return 4
	case Float16, BFloat16:
		return 2
	}
	return 1
}

// Input describes what a chain is given.
type Input struct {
	// Encoded means the bytes of an image file. The chain must then start with decode_image.
	Encoded bool
	// Shape is that of a uint8 tensor, [height, width] or [height, width, channels]; -1 is unknown.
	Shape []int
	// Mask means that the tensor holds class numbers, which no step may blend unless it is told to.
	Mask bool
}

// Source is one image: a file's bytes, or a dense uint8 tensor and its shape. Run only reads it.
type Source struct {
	Data  []byte
	Shape []int // nil for a file
}

// Program is a compiled chain. It is immutable and safe for concurrent use.
type Program struct {
	decoding *codec.Options // nil for a tensor
	actions  []action
	format   *format // nil for uint8

	mask         bool // its values are class numbers
	flat         bool // the image has no channel axis
	wantChannels int  // 0 unless an argument fixed a count that the input left open
	maxPixels    int  // of any image that a step makes

	dtype DType
	shape []int
	draws int
}

// An action is a step between decoding and normalising.
type action struct {
	run    func(*frame, generator) error
	random bool
	salt   uint64
}

// DType is the type of the result.
func (p *Program) DType() DType { return p.dtype }

// Mask reports whether the result is a mask.
func (p *Program) Mask() bool { return p.mask && p.format == nil }

// Shape is the shape of the result, with -1 where it depends on the image. The caller must not change it.
func (p *Program) Shape() []int { return p.shape }

// Run applies the chain to one image. draws holds one seed for each random step, in order.
//
// dst is called at most once, with the result's shape (valid only during the call), and returns memory of
// at least product(shape) * DType().Size() bytes, at any alignment. If it returns nil, Run stops with ErrNoMemory.
// Run can fail after calling dst; the memory's content is then unspecified.
//
// Any other error but ErrChannelsFirst is a fault of the image, and its text completes the phrase `field "jpg" ...`.
func (p *Program) Run(src Source, draws []uint64, dst func(shape []int) []byte) error {
	return p.RunWithin(new(mem.Account), src, draws, dst)
}

// RunWithin is Run with an account, from which it claims its scratch memory. If a claim is refused, it stops with
// ErrNoMemory.
func (p *Program) RunWithin(a *mem.Account, src Source, draws []uint64, dst func(shape []int) []byte) (err error) {
	if len(draws) < p.draws {
		return fmt.Errorf("has %d seeds for %d random steps", len(draws), p.draws)
	}
	work := borrowWorkspace(a)
	defer work.release()
	defer catchRefusal(&err)
	f := &work.frame
	*f = frame{work: work, maxPixels: p.maxPixels}
	if err := p.open(f, src); err != nil {
		return err
	}
	for _, a := range p.actions {
		var g generator
		if a.random {
			g, draws = generator(draws[0]^a.salt), draws[1:]
		}
		if err := a.run(f, g); err != nil {
			return err
		}
	}

	w, h := f.size()
	if w*h > f.maxPixels {
		return f.tooLarge(w, h)
	}
	stride := w * f.channels * p.dtype.Size()
	out := dst(p.resultShape(&work.shape, h, w, f.channels))
	if len(out) < h*stride {
		return ErrNoMemory
	}
	return f.render(raster.Pixels{Data: out, W: w, H: h, Channels: f.channels, Stride: stride}, p.format)
}

func (p *Program) open(f *frame, src Source) error {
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
		return fmt.Errorf("has the shape %d x %d x %d, which %w", shape[0], shape[1], shape[2], ErrChannelsFirst)
	}
	h, w := shape[0], shape[1]
	f.channels = 1
	if !p.flat {
		f.channels = shape[2]
	}
	if len(src.Data)/f.channels < w*h {
		return fmt.Errorf("has %s bytes, too few for the shape %v", raster.Grouped(len(src.Data)), slices.Clone(shape))
	}
	if p.wantChannels != 0 && f.channels != p.wantChannels {
		return fmt.Errorf("has %s, but mean, std or fill has %d values", channelCount(f.channels), p.wantChannels)
	}
	f.source = raster.Pixels{Data: src.Data, W: w, H: h, Channels: f.channels, Stride: w * f.channels}
	f.maxPixels = max(f.maxPixels, w*h)
	f.start(w, h)
	return nil
}

// resultShape gives a flat image a channel axis only for the layout CHW.
func (p *Program) resultShape(shape *[3]int, h, w, channels int) []int {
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

// ErrNoMemory is returned by Run when dst or the account declines to supply memory.
var ErrNoMemory = errors.New("has no memory for its result")
