package resample

import (
	"math"
	"sync"
)

// The filter is a sinc under a Kaiser window. Frequencies are fractions of the lower rate's Nyquist frequency. It is flat
// to 0.1% up to 7/8, and takes away 80 dB or more from 1 on.
const (
	halfWidth = 42 // In samples at the lower rate.
	cutoff    = 0.936
	beta      = 8.2
)

const (
	maxExactWeights = 1 << 18 // A ratio that needs more interpolates between phases.
	phasesPerSample = 512     // Of such a ratio, for each sample at the lower rate.
	maxKeptFilters  = 32
)

// A Filter is a ratio with its weights. It is immutable.
type Filter struct {
	Ratio
	taps int // A multiple of lanes. An output at the time t sums the inputs from floor(t) - taps/2 + 1.
	// weights has phases+1 rows of taps, of which row p is for an output that lies p/phases after an input.
	// If phases is Ratio.up, every output has a row of its own.
	phases  int
	weights []float32
}

var kept = struct {
	sync.Mutex
	filters map[Ratio]func() *Filter
}{filters: map[Ratio]func() *Filter{}}

// Filter returns the ratio's filter. Those in recent use are shared.
func (r Ratio) Filter() *Filter {
	kept.Lock()
	filter := kept.filters[r]
	if filter == nil {
		if len(kept.filters) == maxKeptFilters {
			for other := range kept.filters {
				delete(kept.filters, other)
				break
			}
		}
		filter = sync.OnceValue(r.design)
		kept.filters[r] = filter
	}
	kept.Unlock()
	return filter()
}

func (r Ratio) design() *Filter {
	scale := min(float64(r.up)/float64(r.down), 1) // From the input's samples to those of the lower rate.
	f := &Filter{Ratio: r, phases: r.up, taps: lanes * int(math.Ceil(2*halfWidth/scale/lanes))}
	if max(r.up*f.taps, r.down*lanes) > maxExactWeights {
		f.phases = min(int(math.Ceil(phasesPerSample*scale)), r.up)
	}
	f.weights = make([]float32, (f.phases+1)*f.taps)
	gain := scale / besselI0(beta*beta)
	for i := range f.weights {
		phase, tap := i/f.taps, i%f.taps
		x := float64(scale * (float64(tap-f.taps/2+1) - float64(phase)/float64(f.phases)))
		if inside := 1 - float64(x*x)/(halfWidth*halfWidth); inside > 0 {
			f.weights[i] = float32(gain * cutoff * sinc(float64(cutoff*x)) * besselI0(beta*beta*inside))
		}
	}
	return f
}

// The series below round each product, so that every processor gets the same weights. The math package's do not.

// sinc returns sin(πx) / πx.
func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	angle := float64(math.Pi * math.Remainder(x, 2))
	sum, term := angle, angle
	for k := 2.0; k < 28; k += 2 {
		term = float64(term * (-angle * angle / (k * (k + 1))))
		sum += term
	}
	return sum / (math.Pi * x)
}

// besselI0 returns the modified Bessel function of the first kind, given the square of its argument.
func besselI0(square float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; k < 24; k++ {
		term = float64(term * (square / (4 * k * k)))
		sum += term
	}
	return sum
}
