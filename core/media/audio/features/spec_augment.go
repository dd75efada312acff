package features

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/audio/spectral"
)

func init() {
	expr.Register(expr.Definition{Name: "spec_augment", Operands: 1, Op: &specAugment{
		TimeMasks: 2, TimeWidth: 100, FrequencyMasks: 2, FrequencyWidth: 27, P: 1,
	}})
}

// specAugment hides bands of time and of frequency, as torchaudio's SpecAugment does. Channels share their masks.
type specAugment struct {
	TimeMasks      int     `json:"n_time_masks"`
	TimeWidth      int     `json:"time_mask_param"`
	FrequencyMasks int     `json:"n_freq_masks"`
	FrequencyWidth int     `json:"freq_mask_param"`
	P              float64 `json:"p"` // The greatest share of its axis that one mask covers.
	Zeros          bool    `json:"zero_masking"`
	TimeAxis       *int    `json:"time_axis"`
	expr.Draws
}

const maxMasks = 1000

func (o *specAugment) Check(*expr.Node) error {
	return cmp.Or(
		checkWithin("n_time_masks", o.TimeMasks, 0, maxMasks),
		checkWithin("time_mask_param", o.TimeWidth, 0, math.MaxInt32),
		checkWithin("n_freq_masks", o.FrequencyMasks, 0, maxMasks),
		checkWithin("freq_mask_param", o.FrequencyWidth, 0, math.MaxInt32),
		checkWithin("p", o.P, 0, 1),
	)
}

func (o *specAugment) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if len(v.Type.Shape) < 2 || v.Type.Elem.Kind != column.Float32 || v.Type.SampleRate() != 0 {
		return nil, fmt.Errorf("%s is not a spectrogram of float32. Call it on the result of a step such as log_mel()", v)
	}
	timeIsLast, err := o.timeIsLast(v)
	if err != nil {
		return nil, err
	}
	return rewrite(v, &o.Draws, func(g *expr.Generator, shape []int, in, out []float32) {
		copy(out, in)
		m := masker{values: out, rows: shape[len(shape)-2], columns: shape[len(shape)-1]}
		if !o.Zeros {
			m.fill = float32(spectral.Sum(in) / float64(len(in)))
		}
		for range o.TimeMasks {
			m.hide(g, timeIsLast, o.TimeWidth, o.P)
		}
		for range o.FrequencyMasks {
			m.hide(g, !timeIsLast, o.FrequencyWidth, o.P)
		}
	}), nil
}

func (o *specAugment) timeIsLast(v *expr.Value) (bool, error) {
	rank := len(v.Type.Shape)
	axis, _, known := v.Type.TimeAxis()
	if o.TimeAxis != nil {
		if axis = *o.TimeAxis; axis < 0 {
			axis += rank
		}
	} else if !known {
		return false, fmt.Errorf("%s does not say which of its axes is time. Give time_axis=-1 if it is frequencies by frames, "+
			"or time_axis=-2 if it is frames by frequencies", v)
	}
	if axis != rank-1 && axis != rank-2 {
		return false, fmt.Errorf("time must be one of the last two axes of %s, and not axis %d", v, axis)
	}
	return axis == rank-1, nil
}

// A masker overwrites bands of matrices that lie one after another.
type masker struct {
	values        []float32
	rows, columns int
	fill          float32
}

// hide draws a band of columns or of rows, which is narrower than both the limit and the share of its axis.
func (m *masker) hide(g *expr.Generator, columns bool, limit int, share float64) {
	length, stride := m.rows, m.columns
	if columns {
		length, stride = m.columns, 1
	}
	width := g.Uniform(0, float64(min(limit, int(float64(length)*share))))
	start := int(g.Uniform(0, float64(length)-width))
	for line := range slices.Chunk(m.values, length*stride) {
		band := line[start*stride:][:int(width)*stride]
		for i := range band {
			band[i] = m.fill
		}
	}
}
