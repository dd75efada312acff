package expr

import (
	"fmt"
	"strconv"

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

// A RateLearner is a Learner of a sample rate.
type RateLearner interface {
	Learner
	// LearnedRate returns the rate in Hz, once Learned is true.
	LearnedRate() int
}

// LearnsRates reports whether the data must tell any of the expressions a sample rate.
func (t *Tree) LearnsRates() bool { return t.rateLearners() != nil }

// LearnedRates returns a tuple with audio at each rate that was learnt. It is nil if there are none, or some are missing.
func (t *Tree) LearnedRates() *column.Type {
	var rates []column.Field
	for i, op := range t.rateLearners() {
		if !op.Learned() {
			return nil
		}
		rates = append(rates, column.Field{Name: strconv.Itoa(i), Type: column.Scalar(column.Float32).WithSampleRate(op.LearnedRate())})
	}
	if rates == nil {
		return nil
	}
	return column.StructOf(rates, true)
}

func (t *Tree) rateLearners() (learners []RateLearner) {
	for _, n := range t.nodes {
		if op, ok := n.Op.(RateLearner); ok && op.Learns() {
			learners = append(learners, op)
		}
	}
	return learners
}
