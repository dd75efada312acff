package streamcopy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRangesOfAnySizeAndAlignmentAreCopiedAndNothingElse(t *testing.T) {
	const room = 4 * Least
	rng, source := rand.New(rand.NewPCG(1, 2)), make([]byte, 2*room)
	for i := range source {
		source[i] = byte(1 + rng.IntN(255))
	}
	for range 200 {
		got := make([]byte, Ways*room)
		want := slices.Clone(got)
		var dst, src [Ways][]byte
		for i := range dst {
			at, size := i*room+rng.IntN(100), Least+rng.IntN(2*Least)
			dst[i], src[i] = got[at:][:size], source[rng.IntN(room):]
			copy(want[at:][:size], src[i])
		}
		Copy(&dst, &src)
		require.Equal(t, want, got)
	}
}
