package features

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"headrace/core/expr"
	"headrace/core/media/audio"
	"headrace/core/media/audio/spectral"
)

func init() {
	expr.Register(expr.Definition{Name: "kaldi_fbank", Operands: 1, Op: &kaldi{
		Mels: 23, Length: 25, Shift: 10, Low: 20, Preemphasis: 0.97, RemoveMean: true, Rounded: true, SnipEdges: true,
		Window: "povey", Scale: 1,
	}})
}

// kaldi is Kaldi's compute-fbank-feats, with the names and defaults that torchaudio gives its options.
type kaldi struct {
	Mels         int     `json:"num_mel_bins"`
	Length       float64 `json:"frame_length"` // In milliseconds.
	Shift        float64 `json:"frame_shift"`  // Likewise.
	Low          float64 `json:"low_freq"`
	High         float64 `json:"high_freq"` // Zero or less counts from the Nyquist frequency.
	Preemphasis  float64 `json:"preemphasis_coefficient"`
	RemoveMean   bool    `json:"remove_dc_offset"`
	Rounded      bool    `json:"round_to_power_of_two"`
	SnipEdges    bool    `json:"snip_edges"`
	SubtractMean bool    `json:"subtract_mean"`
	Window       string  `json:"window_type"`
	Scale        float64 `json:"scale"` // Of the samples. Kaldi itself reads them as 16-bit integers.
}

var kaldiWindows = map[string]string{
	"povey": "povey", "hanning": "hann", "hamming": "hamming", "blackman": "blackman", "rectangular": "rectangular",
}

// kaldiFloor is the epsilon of a float32.
const kaldiFloor = 0x1p-23

func (o *kaldi) Check(*expr.Node) error {
	return cmp.Or(
		checkWithin("num_mel_bins", o.Mels, 1, maxFilters),
		checkWithin("frame_length", o.Length, 0, 10_000),
		checkWithin("frame_shift", o.Shift, 0, 10_000),
		checkWithin("preemphasis_coefficient", o.Preemphasis, 0, 1),
		checkAmong("window_type", o.Window, kaldiWindows),
		checkWithin("scale", o.Scale, 0x1p-31, 0x1p31),
	)
}

func (o *kaldi) Compile(c *expr.Call) (*expr.Value, error) {
	rate, err := audio.RateOf(c.Operands[0])
	if err != nil {
		return nil, err
	}
	window, hop := int(float64(rate)*o.Length*0.001), int(float64(rate)*o.Shift*0.001)
	if window < 2 || window > spectral.MaxSize || hop < 1 {
		return nil, fmt.Errorf("at %d Hz, frame_length is %d samples and frame_shift is %d. They are in milliseconds, and must "+
			"come to between 2 and %d samples, and to at least 1", rate, window, hop, spectral.MaxSize)
	}
	mels := spectral.Mels{Count: o.Mels, Low: o.Low, High: o.High, Scale: spectral.HTK, StraightMels: true}
	if o.High <= 0 {
		mels.High += float64(rate) / 2
	}
	if err := checkBand(mels.Low, mels.High, rate); err != nil {
		return nil, err
	}
	e := o.framing(window, hop)
	e.rate, e.Filters = rate, mels.Over(e.Size/2+1, float64(rate)/float64(e.Size))
	if o.SubtractMean {
		e.finish = func(features []float32) { subtractMeans(features, o.Mels) }
	}
	return e.of(c.Operands[0])
}

func (o *kaldi) framing(window, hop int) *extraction {
	e := &extraction{Settings: spectral.Settings{
		Hop: hop, Padding: spectral.Symmetric, RemoveMean: o.RemoveMean, Preemphasis: o.Preemphasis,
		Window: spectral.Windows[kaldiWindows[o.Window]].Symmetric(window), Size: window,
		Log: &spectral.Log{Floor: kaldiFloor, Scale: 1, Range: math.Inf(1)}, FramesFirst: true,
	}}
	for i := range e.Window {
		e.Window[i] *= o.Scale
	}
	if o.Rounded {
		e.Size = 1 << bits.Len(uint(window-1))
	}
	e.frames = func(samples int) (int, int) { return samples, windowsWithin(samples, window, hop) }
	if !o.SnipEdges {
		e.Start = hop/2 - window/2
		e.frames = func(samples int) (int, int) { return samples, (samples + hop/2) / hop }
	}
	return e
}

// subtractMeans gives each of the mels a mean of 0 over the frames.
func subtractMeans(features []float32, mels int) {
	sums, means := make([]float64, mels), make([]float32, mels)
	for frame := range slices.Chunk(features, mels) {
		for m, x := range frame {
			sums[m] += float64(x)
		}
	}
	for m, sum := range sums {
		means[m] = float32(sum / float64(len(features)/mels))
	}
	for frame := range slices.Chunk(features, mels) {
		for m, mean := range means {
			frame[m] -= mean
		}
	}
}
