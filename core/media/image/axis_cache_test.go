package image

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACachedAxisIsTheOneThatWouldBeBuilt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var cache axisCache
	for range 3000 {
		size := []int{5, 32, 70}[r.IntN(3)]
		first := r.IntN(2)
		s := span{float64(r.IntN(200)) / 2, float64(4+r.IntN(20)) * 3.5, size, first, size - first, filter(r.IntN(3)), r.IntN(2) == 0}
		var want axis
		want.build(s)
		got := cache.get(s)
		require.Equal(t, []int{want.lo, want.hi, want.taps}, []int{got.lo, got.hi, got.taps}, s)
		if want.taps > 0 {
			require.Equal(t, want.shift, got.shift, s)
			require.Equal(t, want.start, got.start, s)
			require.Equal(t, want.weights, got.weights, s)
		}
	}
	require.LessOrEqual(t, len(cache.short), mostCachedAxes)
}
