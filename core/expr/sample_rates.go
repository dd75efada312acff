package expr

import (
	"fmt"

	"headrace/arrowio/column"
)

// A Retimer is an Op that may move samples so that their rate no longer describes them, as a slice with a step does.
type Retimer interface {
	Retimes() bool
}

// inheritSampleRate decides whether v, the result of a call, is audio. Floats that are computed from audio are, unless
// they have gained an axis, as a spectrogram has, or have none left.
func inheritSampleRate(v *Value, c *Call) (*Value, error) {
	var audio *Value
	for _, operand := range c.Operands {
		switch rate := operand.Type.SampleRate(); {
		case rate == 0:
		case audio != nil && rate != audio.Type.SampleRate():
			return nil, fmt.Errorf("%s and %s have different sample rates; resample() one of them", audio, operand)
		case audio == nil || rank(operand.Type) > rank(audio.Type):
			audio = operand
		}
	}
	if audio == nil {
		return v, nil
	}
	if op, ok := c.Node.Op.(Retimer); ok && op.Retimes() || rank(v.Type) == 0 || rank(v.Type) > rank(audio.Type) {
		return v.WithSampleRate(0), nil
	}
	return v.WithSampleRate(audio.Type.SampleRate()), nil
}

// rank counts the axes of t's lists and tensors.
func rank(t *column.Type) (axes int) {
	for ; t.Elem != nil; t = t.Elem {
		axes += max(len(t.Shape), 1)
	}
	return axes
}

// WithSampleRate returns v marked as audio at a rate in Hz, or with 0 as plain numbers.
func (v *Value) WithSampleRate(hz int) *Value { return v.marked(v.Type.WithSampleRate(hz)) }
