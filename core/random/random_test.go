package random

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
)

func permuted(n int64, seed uint64, places ...int64) []int64 {
	p, items := NewPermutation(n, seed), slices.Clone(places)
	p.Apply(items)
	return items
}

func upTo(n int64) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}

// If one of the pinned tests fails, saved states would resume with other data. Undo the change.

func TestHashesArePinned(t *testing.T) {
	// Hash(seed, i) is the i-th output of SplitMix64.
	assert.Equal(t, []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f}, []uint64{Hash(0, 0), Hash(0, 1), Hash(0, 2)})
	assert.Equal(t, []uint64{0x0, 0x46b73e79f0c37c00, 0xb382a305f4414f5e, 0xae7926541a6ef930}, []uint64{HashAll(), HashAll(1, 0), HashAll(0, 1), HashAll(math.MaxUint64, 7, 7)})
	assert.Equal(t, []uint64{0xf52a15e9a9b5e89b, 0x1fb8a6af1fce41c5}, []uint64{HashText(""), HashText("train/é-0007.tar")})
}

func TestPermutationsArePinned(t *testing.T) {
	assert.Equal(t, []int64{5, 8, 1, 4, 0, 7, 2, 9, 6, 3}, permuted(10, 42, upTo(10)...))
	for n, want := range map[int64][]int64{
		64:            {5, 23, 32, 22},
		65:            {57, 46, 2, 34},
		50_000:        {43139, 20564, 36182, 22134},
		1<<40 + 1:     {980499392698, 553756538859, 1066416104566, 955970270491},
		math.MaxInt64: {245562008916530582, 207646222187708392, 4598940225896849497, 8535389755906225318},
	} {
		assert.Equal(t, want, permuted(n, 42, 0, 1, n/2, n-1), n)
	}
}

func TestEveryItemStandsAtOnePlace(t *testing.T) {
	for _, n := range append(upTo(300), 65_537, 1<<18+1) {
		items := permuted(n, uint64(n), upTo(n)...)
		slices.Sort(items)
		require.True(t, slices.Equal(upTo(n), items), n)
	}
}

func TestAPlacesItemDoesNotDependOnWhatElseIsAsked(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		n, seed := rapid.Int64Min(1).Draw(t, "n"), rapid.Uint64().Draw(t, "seed")
		places := rapid.SliceOfN(rapid.Int64Range(0, n-1), 250, 300).Draw(t, "places")
		for i, item := range permuted(n, seed, places...) {
			require.True(t, 0 <= item && item < n)
			require.Equal(t, item, permuted(n, seed, places[i])[0])
		}
	})
}

// chiSquared is about its count of cells when they are equally likely.
func chiSquared(counts map[string]int, cells, trials int) float64 {
	expected := float64(trials) / float64(cells)
	sum := float64(cells-len(counts)) * expected
	for _, n := range counts {
		sum += math.Pow(float64(n)-expected, 2) / expected
	}
	return sum
}

func TestNeighboursLandIndependently(t *testing.T) {
	const trials = 50_000
	for _, n := range []int64{4, smallPermutation + 1, 100} {
		pairs, cells := map[string]int{}, float64(n*(n-1))
		for seed := range uint64(trials) {
			pairs[fmt.Sprint(permuted(n, HashAll(seed), 0, 1))]++
		}
		assert.InDelta(t, cells, chiSquared(pairs, int(cells), trials), 5*math.Sqrt(2*cells), n)
	}
}

func TestAPermutationIsTheSameReadWholeOrAPlaceAtATime(t *testing.T) {
	for _, n := range []int64{300, 4096, 10_007} {
		order, whole, apart := NewPermutation(n, 5), make([]int64, n), make([]int64, n)
		for i := range n {
			whole[i], apart[i] = i, i
			order.Apply(apart[i : i+1])
		}
		order.Apply(whole)
		require.Equal(t, apart, whole)
	}
}

func TestARunOfItemsIsThoseOfItsPlaces(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		n, seed := rapid.Int64Range(1, 20_000).Draw(t, "n"), rapid.Uint64().Draw(t, "seed")
		first := rapid.Int64Range(0, n).Draw(t, "first")
		end := n - rapid.Int64Range(0, n-first).Draw(t, "left out")
		order, want := NewPermutation(n, seed), upTo(n)[first:end]
		for i := range want {
			order.Apply(want[i : i+1])
		}
		items := order.Items(first, end-first)
		for range 2 {
			var got []int64
			for block := range items {
				got = append(got, block...)
			}
			require.True(t, slices.Equal(want, got))
		}
	})
}
