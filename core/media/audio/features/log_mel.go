package features

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/audio"
	"headrace/core/media/audio/spectral"
)

func init() {
	expr.Register(expr.Definition{Name: "log_mel", Operands: 1, Op: &logMel{
		steps: usualSteps, Mels: 128, windowing: usualWindowing, Norm: "none", Scale: "htk", Log: "ln", Floor: 1e-10,
	}})
}

// logMel is the logarithm of torchaudio's MelSpectrogram.
type logMel struct {
	steps
	Mels int `json:"n_mels"`
	windowing
	Low    float64  `json:"f_min"`
	High   *float64 `json:"f_max"` // Half of the sample rate by default.
	Norm   string   `json:"norm"`
	Scale  string   `json:"mel_scale"`
	Log    string   `json:"log"`
	Floor  float64  `json:"floor"`
	Offset float64  `json:"offset"`
	TopDB  *float64 `json:"top_db"`
	Rate   *int     `json:"sample_rate"` // Audio knows its own. This is for plain floats.
}

var (
	melScales = map[string]spectral.MelScale{"htk": spectral.HTK, "slaney": spectral.Slaney}
	unitAreas = map[string]bool{"none": false, "slaney": true}
	// logFactors says what each logarithm of a power is, as a multiple of the natural one.
	logFactors = map[string]float64{"ln": 1, "log10": math.Log10E, "db": 10 * math.Log10E, "none": 0}
)

func (o *logMel) spectrogram() *spectrogram { return &spectrogram{o.steps, o.windowing} }

func (o *logMel) Check(n *expr.Node) error {
	if o.Log == "none" && (o.TopDB != nil || o.Offset != 0) {
		return errors.New(`top_db and offset are for a logarithm, and log is "none"`)
	}
	return cmp.Or(
		o.spectrogram().Check(n),
		checkWithin("n_mels", o.Mels, 1, maxFilters),
		checkAmong("norm", o.Norm, unitAreas),
		checkAmong("mel_scale", o.Scale, melScales),
		checkAmong("log", o.Log, logFactors),
		checkWithin("floor", o.Floor, spectral.MinFloor, 1/spectral.MinFloor),
		checkWithin("offset", o.Offset, 0, 1/spectral.MinFloor),
		checkWithin("top_db", *cmp.Or(o.TopDB, new(0.0)), 0, 1000),
		checkWithin("sample_rate", *cmp.Or(o.Rate, new(1)), 1, column.MaxSampleRate),
	)
}

func (o *logMel) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if o.Rate != nil {
		if own := v.Type.SampleRate(); own != 0 && own != *o.Rate {
			return nil, fmt.Errorf("%s is at %d Hz, but sample_rate is %d. Use decode_audio(sample_rate=%[3]d), or resample(%[3]d)", v, own, *o.Rate)
		}
		v = assumeRate(v, *o.Rate)
	}
	rate, err := audio.RateOf(v)
	if err != nil {
		return nil, err
	}
	e, err := o.extraction(rate)
	if err != nil {
		return nil, err
	}
	return e.of(v)
}

func (o *logMel) extraction(rate int) (*extraction, error) {
	nyquist := float64(rate / 2)
	mels := spectral.Mels{Count: o.Mels, Low: o.Low, High: *cmp.Or(o.High, &nyquist), Scale: melScales[o.Scale], UnitArea: unitAreas[o.Norm]}
	if err := checkBand(mels.Low, mels.High, rate); err != nil {
		return nil, err
	}
	e := o.spectrogram().extraction(rate)
	// torchaudio puts the last bin at the Nyquist frequency, even when n_fft is odd.
	e.Filters = mels.Over(o.Size/2+1, nyquist/float64(o.Size/2))
	if o.Log == "none" {
		return e, nil
	}
	decibel := math.Ln10 / 20 * o.Power // As a natural logarithm: a decade is 20 of magnitude, or 10 of power.
	e.Log = &spectral.Log{Offset: o.Offset, Floor: o.Floor, Scale: logFactors[o.Log]}
	if o.Log == "db" {
		e.Log.Scale = 1 / decibel
	}
	e.Log.Range = *cmp.Or(o.TopDB, new(math.Inf(1))) * decibel * e.Log.Scale
	return e, nil
}
