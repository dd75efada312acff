// Package features has the expressions that turn audio into spectrograms and filter banks, and those that augment
// audio's level and its features. Package spectral does their arithmetic.
package features

import (
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio"
	"headrace/core/media/audio/spectral"
)

// maxFilters is far more mels than any model takes.
const maxFilters = 4096

// An extraction is one kind of feature at one sample rate.
type extraction struct {
	spectral.Settings
	rate int // 0 if it is not known.
	// frames gives the length to which so many samples are cut or extended, and the frames that they then make.
	frames func(samples int) (length, frames int)
	// fixedFrames is set if the number of frames does not depend on the samples.
	fixedFrames bool
	// cutWarning, if present, is given when frames cuts a clip.
	cutWarning string
	// finish, if present, changes the features of one channel.
	finish func(features []float32)
}

// shape appends the shape of the features of audio, whose dimensions may be unknown.
func (e *extraction) shape(audio []int, features int, into []int) []int {
	last, frames := len(audio)-1, column.Unknown
	if audio[last] != column.Unknown || e.fixedFrames {
		_, frames = e.frames(max(audio[last], 0))
	}
	if into = append(into, audio[:last]...); e.FramesFirst {
		return append(into, frames, features)
	}
	return append(into, features, frames)
}

// of returns the features of v, which is audio.
func (e *extraction) of(v *expr.Value) (*expr.Value, error) {
	analyser := spectral.New(e.Settings)
	features := analyser.Features()
	shape := e.shape(kernel.ShapeOf(v.Type), features, nil)
	if err := kernel.CheckSize(shape); err != nil {
		return nil, err
	}
	t := column.TensorOf(column.Scalar(column.Float32), shape...)
	if e.rate != 0 {
		t = t.AsFrames(column.Frames{SampleRate: e.rate, Hop: e.Hop, Features: features})
	}
	return v.Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out, err := e.allocate(r.Account, c, t, features, dst)
		if err != nil {
			return column.Column{}, err
		}
		if err := r.Account.Claim(analyser.ScratchBytes()); err != nil {
			out.Release()
			return column.Column{}, err
		}
		scratch := r.Account.Alloc(analyser.ScratchBytes())
		for row := range c.Len {
			if c.IsNull(row) {
				clear(floatsAt(&out, row))
			} else {
				e.extract(r, analyser, floatsAt(c, row), c.AxesAt(row, nil), floatsAt(&out, row), scratch.Bytes)
			}
		}
		scratch.Release()
		_ = r.Account.Claim(-analyser.ScratchBytes())
		return out, nil
	}), nil
}

// allocate returns a column of type t with room for the features of each row of c.
func (e *extraction) allocate(a *mem.Account, c *column.Column, t *column.Type, features int, dst mem.Buffer) (column.Column, error) {
	if err := refuseNullItems(c); err != nil {
		return column.Column{}, err
	}
	shapes, total := kernel.ShapeList{Type: t}, 0
	for row := range c.Len {
		shape := kernel.EmptyShape(t, nil)
		if !c.IsNull(row) {
			if err := audio.CheckChannels(c, row); err != nil {
				return column.Column{}, err
			}
			shape = e.shape(c.AxesAt(row, nil), features, shape[:0])
		}
		err := kernel.CheckSize(shape)
		if err == nil {
			err = a.CheckRecordSize("the result", int64(column.Product(shape))*4)
		}
		if err != nil {
			return column.Column{}, kernel.RowErrorf(row, "is too long for these features; crop it, or take a longer hop: %v", err)
		}
		shapes.Add(shape)
		total += column.Product(shape)
	}
	if err := kernel.ClaimItems(a, t.Elem, total, dst); err != nil {
		return column.Column{}, err
	}
	out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain(), Children: []column.Column{kernel.Allocate(a, t.Elem, total, dst)}}
	shapes.Describe(a, &out)
	return out, nil
}

func (e *extraction) extract(r *expr.Run, analyser *spectral.Analyser, samples []float32, shape []int, out []float32, scratch []byte) {
	if len(out) == 0 {
		return
	}
	last := len(shape) - 1
	signal := spectral.Signal{Samples: samples, Channels: column.Product(shape[:last])}
	signal.Length, signal.Frames = e.frames(shape[last])
	if signal.Length < shape[last] && e.cutWarning != "" {
		r.Warn(e.cutWarning)
	}
	analyser.Analyse(signal, out, scratch)
	if e.finish != nil {
		for channel := range slices.Chunk(out, len(out)/signal.Channels) {
			e.finish(channel)
		}
	}
}

// assumeRate takes plain floats for audio. Any other value is returned as it is.
func assumeRate(v *expr.Value, rate int) *expr.Value {
	if v.Type.IsFrames() || v.Type.SampleRate() != 0 {
		return v
	}
	return v.WithSampleRate(rate)
}

// floatsAt returns the items of one row of a list or tensor of float32.
func floatsAt(c *column.Column, row int) []float32 {
	from, to := c.Span(row, row+1)
	return mem.View[float32](c.Children[0].Data)[from:to]
}

func refuseNullItems(c *column.Column) error {
	valid := c.Children[0].Valid
	for row := 0; valid.Present() && row < c.Len; row++ {
		if from, to := c.Span(row, row+1); !c.IsNull(row) && slices.Contains(valid.Bytes[from:to], 0) {
			return kernel.RowErrorf(row, "has a null among its numbers. Replace those with fill_null(0)")
		}
	}
	return nil
}

func checkWithin[T int | float64](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v; it must be from %v to %v", name, value, least, most)
	}
	return nil
}

func checkAmong[T any](name, value string, choices map[string]T) error {
	if _, known := choices[value]; !known {
		return fmt.Errorf("%s is %q; it must be one of %q", name, value, slices.Sorted(maps.Keys(choices)))
	}
	return nil
}

// checkBand refuses filters that the audio has no frequencies for.
func checkBand(low, high float64, rate int) error {
	if low < 0 || low >= high || high > float64(rate)/2 {
		return fmt.Errorf("the filters would run from %v to %v Hz, but audio at %d Hz has frequencies from 0 to %v. "+
			"Choose a range within those, or decode at another sample_rate", low, high, rate, float64(rate)/2)
	}
	return nil
}

// windowsWithin counts the windows that fit in a length.
func windowsWithin(length, window, hop int) int {
	if length < window {
		return 0
	}
	return 1 + (length-window)/hop
}
