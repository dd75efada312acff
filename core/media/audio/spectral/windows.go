package spectral

import "math"

// A Window gives the weight at each phase, from 0 at its beginning to 1 at its end.
type Window func(phase float64) float64

// Windows has the windows by their names.
var Windows = map[string]Window{
	"hann":        hann,
	"hamming":     func(phase float64) float64 { return 0.54 - 0.46*math.Cos(2*math.Pi*phase) },
	"blackman":    func(phase float64) float64 { return hann(phase) - 0.16*hann(2*phase) },
	"bartlett":    func(phase float64) float64 { return 1 - math.Abs(2*phase-1) },
	"povey":       func(phase float64) float64 { return math.Pow(hann(phase), 0.85) },
	"rectangular": func(float64) float64 { return 1 },
}

func hann(phase float64) float64 { return 0.5 - 0.5*math.Cos(2*math.Pi*phase) }

// Periodic returns n weights that stop one short of the window's end, as PyTorch's do.
func (w Window) Periodic(n int) []float64 { return w.Symmetric(n + 1)[:n] }

// Symmetric returns n weights from end to end, as Kaldi's are. n is at least 2.
func (w Window) Symmetric(n int) []float64 {
	weights := make([]float64, n)
	for i := range weights {
		weights[i] = w(float64(i) / float64(n-1))
	}
	return weights
}
