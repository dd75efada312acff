package features

import (
	"cmp"
	"fmt"
	"math"

	"headrace/core/expr"
	"headrace/core/media/audio"
	"headrace/core/media/audio/spectral"
)

func init() {
	expr.Register(expr.Definition{Name: "spectrogram", Operands: 1, Op: &spectrogram{usualSteps, usualWindowing}})
}

// spectrogram is torchaudio's Spectrogram. Its arguments are in two parts, since log_mel has n_mels between them.
type spectrogram struct {
	steps
	windowing
}

type steps struct {
	Size int  `json:"n_fft"`
	Hop  *int `json:"hop_length"` // Half of the window by default.
}

type windowing struct {
	Length     *int    `json:"win_length"` // n_fft by default.
	Window     string  `json:"window"`
	Power      float64 `json:"power"`
	Normalized bool    `json:"normalized"`
	Center     bool    `json:"center"`
	PadMode    string  `json:"pad_mode"`
}

var (
	usualSteps     = steps{Size: 400}
	usualWindowing = windowing{Window: "hann", Power: 2, Center: true, PadMode: "reflect"}
)

var padModes = map[string]spectral.Padding{
	"reflect": spectral.Reflect, "constant": spectral.Zeros, "replicate": spectral.Replicate, "circular": spectral.Circular,
}

func (o *spectrogram) lengths() (window, hop int) {
	window = *cmp.Or(o.Length, &o.Size)
	return window, *cmp.Or(o.Hop, new(window/2))
}

func (o *spectrogram) Check(*expr.Node) error {
	if o.Power != 1 && o.Power != 2 {
		return fmt.Errorf("power is %v; it must be 1 for magnitudes or 2 for their squares", o.Power)
	}
	window, hop := o.lengths()
	return cmp.Or(
		checkWithin("n_fft", o.Size, 2, spectral.MaxSize),
		checkWithin("win_length", window, 2, o.Size),
		checkWithin("hop_length", hop, 1, math.MaxInt32),
		checkAmong("window", o.Window, spectral.Windows),
		checkAmong("pad_mode", o.PadMode, padModes),
	)
}

func (o *spectrogram) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if _, err := audio.RateOf(assumeRate(v, 1)); err != nil { // No value depends on the rate.
		return nil, err
	}
	return o.extraction(v.Type.SampleRate()).of(v)
}

func (o *spectrogram) extraction(rate int) *extraction {
	window, hop := o.lengths()
	weights, padding := spectral.Windows[o.Window].Periodic(window), 0
	if o.Normalized {
		normalize(weights)
	}
	if o.Center {
		padding = o.Size / 2
	}
	return &extraction{
		// A short window lies in the middle of its frame. Where it lies in the transform changes only the phases.
		Settings: spectral.Settings{
			Start: (o.Size-window)/2 - padding, Hop: hop, Padding: padModes[o.PadMode],
			Window: weights, Size: o.Size, Magnitude: o.Power == 1,
		},
		rate:   rate,
		frames: func(samples int) (int, int) { return samples, windowsWithin(samples+2*padding, o.Size, hop) },
	}
}

// normalize gives a window an energy of 1.
func normalize(weights []float64) {
	energy := 0.0
	for _, w := range weights {
		energy += float64(w * w)
	}
	for i := range weights {
		weights[i] /= math.Sqrt(energy)
	}
}
