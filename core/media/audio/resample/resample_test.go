package resample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/media/audio/planar"
)

type heap struct{ planar.Scratch }

func (heap) Borrow(size int) ([]byte, func(), error) { return make([]byte, size), func() {}, nil }

var rates = [][2]int{{44100, 16000}, {48000, 16000}, {8000, 16000}, {22050, 48000}, {900, 1000}, {44101, 16000}, {16000, 44101}, {256, 1}}

func apply(t *testing.T, pair [2]int, signal func(int) float32, from, n int) []float32 {
	ratio, err := NewRatio(pair[0], pair[1])
	require.NoError(t, err)
	filter := ratio.Filter()
	begin, length := filter.Needs(from, n)
	in, out := make([]float32, length), make([]float32, n)
	for i := range in {
		in[i] = signal(begin + i)
	}
	require.NoError(t, filter.Apply(heap{}, planar.Over(in, 1, length), from, planar.Over(out, 1, n)))
	return out
}

func TestTonesPassBelowSevenEighthsOfNyquistAndNoneAlias(t *testing.T) {
	for _, pair := range rates {
		for _, fraction := range []float64{0, 0.3, 0.875, 1, 1.02, 1.7} {
			hz := fraction * float64(min(pair[0], pair[1])) / 2
			if hz > float64(pair[0])/2 {
				continue
			}
			tone := func(i, rate int) float64 { return math.Cos(2 * math.Pi * hz * float64(i) / float64(rate)) }
			for i, got := range apply(t, pair, func(i int) float32 { return float32(tone(i, pair[0])) }, 0, 200) {
				want, within := tone(i, pair[1]), 1e-3
				if fraction >= 1 {
					want, within = 0, 2e-4 // At Nyquist, a tone and its image add up.
				}
				require.InDelta(t, want, got, within, "%v at %v", pair, fraction)
			}
		}
	}
}

func TestAnyStretchWithAnyKernelsIsThatOfTheWhole(t *testing.T) {
	widest, random := planar.Kernels, rand.New(rand.NewPCG(1, 2))
	defer func() { planar.Kernels = widest }()
	noise := func(i int) float32 { return float32(int16(i*i*40503>>3)) / 32768 }
	for _, pair := range rates[:7] {
		planar.Kernels = 0
		whole := apply(t, pair, noise, 0, 12000)
		for i := range 9 {
			planar.Kernels = i % (widest + 1)
			from := random.IntN(len(whole) / 2)
			n := 1 + random.IntN(len(whole)-from)>>(i/3*5)
			require.True(t, slices.Equal(whole[from:][:n], apply(t, pair, noise, from, n)), "%v from %d", pair, from)
		}
	}
}
