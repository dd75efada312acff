package audio

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio/planar"
)

func init() { register(expr.Definition{Name: "as_audio", Op: &asAudio{}}) }

// asAudio states the rate of samples that decode_audio did not make.
type asAudio struct {
	SampleRate int `json:"sample_rate" expr:"required"`
}

func (o *asAudio) Check(n *expr.Node) error {
	if err := checkRate(o.SampleRate); err != nil {
		return n.Blame(err)
	}
	return nil
}

func (o *asAudio) Compile(c *expr.Call) (*expr.Value, error) {
	v, err := c.Compile(c.Node.Operands[0])
	if err != nil {
		return nil, err
	}
	switch rate := v.Type.SampleRate(); {
	case !v.Kind().Float() || !hasAudioShape(v.Type):
		return nil, c.Node.Blame(fmt.Errorf("it takes floats of the shape (samples,) or (channels, samples), not %s. "+
			"Divide 16-bit integers by 32768 first", v))
	case rate != 0 && rate != o.SampleRate:
		return nil, c.Node.Blame(fmt.Errorf("%s is not at %d Hz; resample(%[2]d) converts it", v, o.SampleRate))
	}
	return v.Cast(column.Float32).WithSampleRate(o.SampleRate), nil
}

func hasAudioShape(t *column.Type) bool {
	return t.Elem != nil && t.Elem.Elem == nil && len(t.Shape) <= 2
}

// RateOf returns the sample rate of float32 audio, which is a list or a tensor of (samples,) or (channels, samples).
// For any other value, its error gives the cure.
func RateOf(v *expr.Value) (int, error) {
	t, cure := v.Type, "it takes float32 audio of the shape (samples,) or (channels, samples)"
	switch {
	case t.Kind == column.Bytes || expr.HoldsFile(t):
		cure = "call decode_audio() first"
	case t.IsFrames():
		cure = "it takes samples, so call it before the step that makes features"
	case !hasAudioShape(t) || !v.Kind().Float():
	case t.SampleRate() == 0:
		cure = "its sample rate is not known. State it with as_audio(sample_rate)"
	case v.Kind() == column.Float32:
		return t.SampleRate(), nil
	}
	return 0, fmt.Errorf("it cannot be applied to %s; %s", v, cure)
}

// CheckChannels refuses a row of (samples, channels), which is how soundfile and SciPy give audio. It is a mistake in the
// plan, since skipping such rows would leave none.
func CheckChannels(in *column.Column, row int) error {
	if len(in.Type.Shape) < 2 {
		return nil
	}
	shape := in.ShapeAt(row, nil)
	if shape[0] <= planar.MaxChannels {
		return nil
	}
	return &expr.PlanError{Row: new(row), Message: fmt.Sprintf("the samples have the shape %s, but audio is (channels, samples), "+
		"with at most %d channels. Put transpose(1, 0) before as_audio()", column.FormatShape(shape), planar.MaxChannels)}
}

// beginAtSamples starts a chain at audio that is already decoded.
func beginAtSamples(v *expr.Value) (*chain, error) {
	rate, err := RateOf(v)
	return &chain{layout: layout{rate, slices.Clone(kernel.ShapeOf(v.Type))}, origin: rowSignal, maxSamples: math.MaxInt32}, err
}

func rowSignal(_ *workspace, in *column.Column, row int) (signal, error) {
	begin, end := in.Span(row, row+1)
	items, channels, length := &in.Children[0], 1, end-begin
	if items.Valid.Present() && slices.Contains(items.Valid.Bytes[begin:end], 0) {
		return signal{}, errors.New("has null samples, which fill_null would replace")
	}
	if len(in.Type.Shape) == 2 {
		shape := in.ShapeAt(row, nil)
		channels, length = shape[0], shape[1]
	}
	if err := CheckChannels(in, row); err != nil {
		return signal{}, err
	}
	src := planar.Over(mem.View[float32](items.Data)[begin:end], channels, length)
	return signal{channels, length, func(from int, dst planar.Samples) error {
		for c := range channels {
			copy(dst.Channel(c), src.Channel(c)[from:])
		}
		return nil
	}}, nil
}
