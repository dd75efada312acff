package spectral

import (
	"math"
	"sort"
)

// A MelScale converts between hertz and mels.
type MelScale struct{ toMels, toHertz func(float64) float64 }

// HTK is the scale of HTK and Kaldi. Their constant factors differ, which moves no filter.
var HTK = MelScale{
	func(hertz float64) float64 { return math.Log1p(hertz / 700) },
	func(mels float64) float64 { return 700 * math.Expm1(mels) },
}

// Slaney is librosa's scale, which is linear up to 15 mels at 1 kHz, and then takes 27 mels for a factor of 6.4.
var Slaney = MelScale{
	func(hertz float64) float64 {
		if hertz < 1000 {
			return hertz * 15 / 1000
		}
		return 15 + 27*math.Log(hertz/1000)/math.Log(6.4)
	},
	func(mels float64) float64 {
		if mels < 15 {
			return mels * 1000 / 15
		}
		return 1000 * math.Pow(6.4, (mels-15)/27)
	},
}

// Mels describes triangular filters whose corners are evenly spaced in mels.
type Mels struct {
	Count        int
	Low, High    float64 // In hertz.
	Scale        MelScale
	StraightMels bool // The sides are straight against mels, as in Kaldi, and not against hertz.
	UnitArea     bool // In the place of a peak of 1.
}

// Filters are weighted sums of bins. Nearly all of a mel matrix is zero, so each keeps only its own run of weights.
type Filters struct {
	spans   []span
	weights []float32
}

// span has the layout of spectral_filter.
type span struct{ first, count int32 }

// Over returns the filters for a spectrum whose bins lie spacing hertz apart. One that falls between two bins is empty.
func (m Mels) Over(bins int, spacing float64) (f Filters) {
	low, high := m.Scale.toMels(m.Low), m.Scale.toMels(m.High)
	corner := func(i int) float64 {
		mels := low + (high-low)*float64(i)/float64(m.Count+1)
		if m.StraightMels {
			return mels
		}
		return m.Scale.toHertz(mels)
	}
	place := func(bin int) float64 {
		if m.StraightMels {
			return m.Scale.toMels(float64(bin) * spacing)
		}
		return float64(bin) * spacing
	}
	for i := range m.Count {
		left, peak, right, height := corner(i), corner(i+1), corner(i+2), 1.0
		if m.UnitArea {
			height = 2 / (right - left)
		}
		first := sort.Search(bins, func(bin int) bool { return place(bin) > left })
		end := first
		for ; end < bins && place(end) < right; end++ {
			x := place(end)
			f.weights = append(f.weights, float32(height*min((x-left)/(peak-left), (right-x)/(right-peak))))
		}
		f.spans = append(f.spans, span{int32(first), int32(end - first)})
	}
	return f
}
