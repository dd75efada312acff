package spectral

import (
	"math"
	"math/bits"
	"math/cmplx"
)

// A transform has the tables of a real Fourier transform. spectral.h says what each holds.
type transform struct {
	points               int
	radices, places      []int32
	roots, unpack        []complex64
	chirp, chirpSpectrum []complex64
}

func newTransform(size int) *transform {
	t := &transform{points: size}
	if size%2 == 0 {
		t.points = size / 2
		t.unpack = rootsOfUnity(size)[:t.points/2+1]
	}
	n, smooth := t.points, false
	if t.radices, smooth = factor(n); !smooth {
		n = 1 << bits.Len(uint(2*t.points-2))
		t.radices, _ = factor(n)
		t.makeChirp(n)
	}
	t.roots, t.places = rootsOfUnity(n), make([]int32, n)
	for k := range t.places {
		// Each pass sorts the frequencies by one more digit, from the lowest.
		digits, span := int32(k), int32(n)
		for _, radix := range t.radices {
			span /= radix
			t.places[k] += digits % radix * span
			digits /= radix
		}
	}
	return t
}

// factor returns radices whose product is n, if there are butterflies for them all. The largest come last, where
// they need no twiddles.
func factor(n int) (radices []int32, ok bool) {
	if bits.TrailingZeros(uint(n))%2 == 1 {
		radices, n = append(radices, 2), n/2
	}
	for radix := 3; radix <= maxRadix; radix++ {
		for ; n%radix == 0; n /= radix {
			radices = append(radices, int32(radix))
		}
	}
	return radices, n == 1
}

// root returns exp(-2πik/n).
func root(k, n int) complex128 { return cmplx.Rect(1, -2*math.Pi*float64(k%n)/float64(n)) }

func rootsOfUnity(n int) []complex64 {
	roots := make([]complex64, n)
	for k := range roots {
		roots[k] = complex64(root(k, n))
	}
	return roots
}

// makeChirp prepares Bluestein's convolution, of length n.
func (t *transform) makeChirp(n int) {
	filter := make([]complex128, n)
	for k := range t.points {
		w := root(k*k, 2*t.points)
		t.chirp = append(t.chirp, complex64(w))
		filter[k], filter[(n-k)%n] = cmplx.Conj(w), cmplx.Conj(w)
	}
	for _, v := range preciseFFT(filter, 1) {
		t.chirpSpectrum = append(t.chirpSpectrum, complex64(v/complex(float64(n), 0)))
	}
}

// preciseFFT transforms every stride-th value of x, whose number is a power of two.
func preciseFFT(x []complex128, stride int) []complex128 {
	if len(x) <= stride {
		return []complex128{x[0]}
	}
	out := append(preciseFFT(x, 2*stride), preciseFFT(x[stride:], 2*stride)...)
	for k, half := 0, len(out)/2; k < half; k++ {
		even, odd := out[k], out[half+k]*root(k, len(out))
		out[k], out[half+k] = even+odd, even-odd
	}
	return out
}
