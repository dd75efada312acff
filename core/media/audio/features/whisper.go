package features

import (
	"fmt"
	"math"

	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio"
)

func init() {
	expr.Register(expr.Definition{Name: "whisper_features", Operands: 1, Op: &whisper{Mels: 80, Padding: true}})
}

// whisper gives what the WhisperFeatureExtractor of transformers does.
type whisper struct {
	Mels       int   `json:"n_mels"`
	Padding    bool  `json:"padding"`
	Truncation *bool `json:"truncation"` // Without it, a long clip is cut with a warning.
}

const (
	whisperRate    = 16000
	whisperSamples = 30 * whisperRate
	whisperHop     = 160
)

func (o *whisper) Check(*expr.Node) error { return checkWithin("n_mels", o.Mels, 1, maxFilters) }

func (o *whisper) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	switch rate, err := audio.RateOf(v); {
	case err != nil:
		return nil, err
	case rate != whisperRate:
		return nil, fmt.Errorf("%s is at %d Hz, and Whisper takes %d. Use decode_audio(sample_rate=%[3]d), or resample(%[3]d)", v, rate, whisperRate)
	case len(kernel.ShapeOf(v.Type)) > 1:
		return nil, fmt.Errorf("%s has an axis of channels, and Whisper takes one. Use decode_audio(mono=True)", v)
	}
	mel := logMel{
		steps: steps{Size: 400, Hop: new(whisperHop)}, Mels: o.Mels, windowing: usualWindowing,
		Norm: "slaney", Scale: "slaney", Log: "log10", Floor: 1e-10,
	}
	e, err := mel.extraction(whisperRate)
	if err != nil {
		return nil, err
	}
	// The result is (log10 + 4) / 4, of a power that is at most 8 decades under the loudest.
	e.Log.Scale, e.Log.Shift, e.Log.Range = math.Log10E/4, 1, 8/4
	e.frames, e.fixedFrames = o.frames, o.Padding && o.truncates()
	if o.Truncation == nil {
		e.cutWarning = "whisper_features: a clip lasts over 30 seconds, and its features hold only the first 30, so its transcript " +
			"no longer matches. Leave such clips out with a filter on audio_duration(), or pass truncation=True if the cut is meant."
	}
	return e.of(v)
}

func (o *whisper) truncates() bool { return o.Truncation == nil || *o.Truncation }

// frames leaves out the last frame of a spectrogram, as Whisper does.
func (o *whisper) frames(samples int) (length, frames int) {
	if o.truncates() {
		samples = min(samples, whisperSamples)
	}
	if o.Padding {
		samples = max(samples, whisperSamples)
	}
	return samples, samples / whisperHop
}
