package audio

import (
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/audio/planar"
)

func init() {
	register(expr.Definition{Name: "crop_audio", Op: &crop{Pad: true}})
	register(expr.Definition{Name: "random_crop_audio", Op: &randomCrop{Pad: true}})
}

// maxSeconds keeps a time at any rate far from overflow.
const maxSeconds = 1e9

type crop struct {
	inChain
	Seconds float64 `json:"seconds" expr:"required"`
	Start   float64 `json:"start"`
	Pad     bool    `json:"pad"`
}

func (o *crop) check() error {
	if o.Start < 0 || o.Start > maxSeconds {
		return fmt.Errorf("start is %v; it must be the seconds from the clip's beginning, from 0 to %v", o.Start, maxSeconds)
	}
	return checkSeconds(o.Seconds)
}

func (o *crop) plan(l *layout) (action, error) {
	start := l.samplesIn(o.Start)
	length, err := l.cropTo(o.Seconds, o.Pad)
	return func(_ *workspace, in signal, _ expr.Generator) (signal, error) {
		if start > 0 && start >= in.length {
			return in, fmt.Errorf("lasts %.6g seconds, so crop_audio cannot start at %v", o.Start*float64(in.length)/float64(start), o.Start)
		}
		return cropped(in, start, length, o.Pad), nil
	}, err
}

type randomCrop struct {
	inChain
	Seconds float64 `json:"seconds" expr:"required"`
	Pad     bool    `json:"pad"`
	expr.Draws
}

func (o *randomCrop) check() error { return checkSeconds(o.Seconds) }

func (o *randomCrop) plan(l *layout) (action, error) {
	length, err := l.cropTo(o.Seconds, o.Pad)
	return func(_ *workspace, in signal, g expr.Generator) (signal, error) {
		return cropped(in, g.Below(max(in.length-length, 0)+1), length, o.Pad), nil
	}, err
}

func checkSeconds(seconds float64) error {
	if seconds <= 0 || seconds > maxSeconds {
		return fmt.Errorf("seconds is %v; it must be above 0, and at most %v", seconds, maxSeconds)
	}
	return nil
}

func (l *layout) samplesIn(seconds float64) int { return int(math.Round(seconds * float64(l.rate))) }

// cropTo records a crop, and returns its length in samples.
func (l *layout) cropTo(seconds float64, pad bool) (int, error) {
	length := l.samplesIn(seconds)
	if length == 0 {
		return 0, fmt.Errorf("%v seconds is less than one sample at %d Hz", seconds, l.rate)
	}
	if *l.samples() = column.Unknown; pad {
		*l.samples() = length
	}
	return length, nil
}

func cropped(in signal, start, length int, pad bool) signal {
	if !pad {
		length = min(length, in.length-start)
	}
	return signal{in.channels, length, func(from int, dst planar.Samples) error { return in.readPadded(start+from, dst) }}
}
