package audio

import (
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/audio/planar"
	"headrace/core/media/audio/resample"
)

func init() {
	register(expr.Definition{Name: "resample", Op: &resampleTo{}})
	register(expr.Definition{Name: "speed", Op: &speed{Factors: &expr.OneOrMore[float64]{0.9, 1, 1.1}}})
}

type resampleTo struct {
	inChain
	SampleRate int `json:"sample_rate" expr:"required"`
}

func (o *resampleTo) check() error { return checkRate(o.SampleRate) }

func (o *resampleTo) plan(l *layout) (action, error) {
	from := l.rate
	ratio, err := resample.NewRatio(from, o.SampleRate)
	if err != nil {
		return nil, fmt.Errorf("the audio %w", err)
	}
	if l.rate = o.SampleRate; *l.samples() != column.Unknown {
		*l.samples() = ratio.Length(*l.samples())
	}
	return func(w *workspace, in signal, _ expr.Generator) (signal, error) {
		return resampled(w, in, from, o.SampleRate)
	}, nil
}

// speed plays a clip faster or slower by one of Factors, which changes its pitch too, as sox's speed does.
type speed struct {
	inChain
	Factors *expr.OneOrMore[float64] `json:"factors"` // A pointer, so that an empty list is not taken for the default.
	expr.Draws
}

// speedSteps is the number of factors that can be told apart between 0 and 1.
const speedSteps = 1000

func (o *speed) check() error {
	if len(*o.Factors) == 0 {
		return errors.New("factors is empty; list the speeds to choose from, such as [0.9, 1.0, 1.1]")
	}
	for _, f := range *o.Factors {
		if f < 0.1 || f > 10 {
			return fmt.Errorf("factors has %v; each must be from 0.1 to 10, where 1 leaves the speed as it is", f)
		}
	}
	return nil
}

func (o *speed) plan(l *layout) (action, error) {
	*l.samples() = column.Unknown
	factors := *o.Factors
	return func(w *workspace, in signal, g expr.Generator) (signal, error) {
		return resampled(w, in, int(math.Round(factors[g.Below(len(factors))]*speedSteps)), speedSteps)
	}, nil
}

// resampled returns a signal at another rate.
func resampled(w *workspace, in signal, fromRate, toRate int) (signal, error) {
	if fromRate == toRate {
		return in, nil
	}
	ratio, err := resample.NewRatio(fromRate, toRate)
	if err != nil {
		return in, err
	}
	return signal{in.channels, ratio.Length(in.length), func(from int, dst planar.Samples) error {
		filter := ratio.Filter()
		begin, length := filter.Needs(from, dst.Len)
		if err := w.checkSize(in.channels, min(length, in.length)); err != nil {
			return err
		}
		memory, release, err := planar.Borrow[float32](w, in.channels*length)
		if err != nil {
			return err
		}
		defer release()
		src := planar.Over(memory, in.channels, length)
		if err := in.readPadded(begin, src); err != nil {
			return err
		}
		return filter.Apply(w, src, from, dst)
	}}, nil
}
