package image

import (
	"math"
	"slices"

	"headrace/core/media/image/raster"
)

type filter int

const (
	bilinear filter = iota
	bicubic
	nearest
)

// A span says how one axis is resampled: the source interval [from, from+length) becomes size outputs, of which
// count are wanted, starting at first. The interval is fractional only after scaling in the DCT.
type span struct {
	from, length       float64
	size, first, count int
	filter             filter
	reversed           bool
}

// An axis holds a span's weights, as image_axis in native.h describes them. It reads the source's pixels lo to
// hi, and start counts from lo.
type axis struct {
	lo, hi      int
	taps, shift int
	start       []int32
	weights     []int16
	exact       []float64 // running sums of one output's weights, before rounding
}

// build follows Pillow: the filter widens with the shrink factor, and is cut and renormalised at the edges.
// An output's weights do not depend on which others are wanted, so a later crop or flip can be folded in.
func (a *axis) build(s span) {
	copied := s.length == float64(s.size) && s.from == math.Floor(s.from)
	if copied && !s.reversed {
		a.taps, a.lo = 0, int(s.from)+s.first
		a.hi = a.lo + s.count
		return
	}
	a.start = resized(a.start, raster.RoundUp(s.count, 8))
	if copied || s.filter == nearest {
		a.pick(s)
	} else {
		a.blend(s)
	}
	for i := range s.count {
		a.start[i] -= int32(a.lo)
	}
	if s.reversed {
		slices.Reverse(a.start[:s.count])
	}
}

func (a *axis) weightsOf(i int) []int16 { return a.weights[(i&^7)*a.taps+(i&7)*2:] }

func (a *axis) pick(s span) {
	a.taps, a.shift = 2, 14
	a.weights = resized(a.weights, len(a.start)*a.taps)
	// Pillow sums the steps, and ties fall as its rounding errors do.
	step := s.length / float64(s.size)
	at := step / 2
	for range s.first {
		at += step
	}
	for i := range s.count {
		a.start[i] = int32(s.from) + int32(min(at, s.length-1))
		a.weightsOf(i)[0] = 1 << 14
		at += step
	}
	a.lo, a.hi = int(a.start[0]), int(a.start[s.count-1])+1
}

func (a *axis) blend(s span) {
	step := s.length / float64(s.size)
	stretch := max(step, 1)
	support, inverse := stretch, 1/stretch
	if s.filter == bicubic {
		support *= 2
	}
	a.taps = raster.RoundUp(int(math.Ceil(2*support)), 2)
	// As many fractional bits as fit: no weight reaches 2 / stretch.
	a.shift = min(14+math.Ilogb(stretch), 22)
	a.weights = resized(a.weights, len(a.start)*a.taps)
	a.exact = resized(a.exact, a.taps)

	origin := int(s.from)
	from := s.from - float64(origin)
	limit := int(math.Ceil(from + s.length))
	for i := range s.count {
		centre := from + float64((float64(s.first+i)+0.5)*step)
		lo := max(int(centre-support+0.5), 0)
		hi := min(int(centre+support+0.5), limit, lo+a.taps)
		exact, total := a.exact[:hi-lo], 0.0
		for t := range exact {
			total += s.filter.at(math.Abs(float64(lo+t)+0.5-centre) * inverse)
			exact[t] = total
		}
		place := i
		if s.reversed {
			place = s.count - 1 - i
		}
		// Rounding the running sum makes the weights add up to exactly one, so flat areas stay flat.
		weights, unit, given := a.weightsOf(place), float64(int(1)<<a.shift)/total, 0
		for t, sum := range exact {
			due := int(math.Floor(float64(sum*unit) + 0.5))
			weights[(t&^1)*8+t&1] = int16(due - given)
			given = due
		}
		a.start[i], a.hi = int32(origin+lo), origin+hi
	}
	a.lo = int(a.start[0])
}

// at is the filter's height at the distance x. The cubic is Keys's, with a = -0.5.
func (f filter) at(x float64) float64 {
	switch {
	case f == bilinear && x < 1:
		return 1 - x
	case f == bilinear || x >= 2:
		return 0
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	}
	return -0.5 * (((x-5)*x+8)*x - 4)
}

// resized returns n zeros, in s if they fit.
func resized[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
