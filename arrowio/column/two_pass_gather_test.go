package column_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"
)

// picksOf lists every row of sources of some lengths, in order.
func picksOf(lengths []int) (picks []column.Pick) {
	for source, n := range lengths {
		picks = slices.Grow(picks, n)
		for row := range n {
			picks = append(picks, column.PickOf(source, row))
		}
	}
	return picks
}

func TestARowFinderKnowsEveryPlace(t *testing.T) {
	propertytest.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.IntRange(0, 5000), 1, 20).Draw(t, "lengths")
		finder := column.NewRowFinder(lengths)
		for place, want := range picksOf(lengths) {
			if got := column.PickOf(finder.Find(int64(place))); got != want {
				require.Equal(t, want, got, place)
			}
		}
	})
}

// checkTwoPasses takes some of the rows of sources in two passes, and compares that with Gather.
func checkTwoPasses(t *rapid.T, a *mem.Account, sources []*column.Column) {
	var lengths []int
	for _, source := range sources {
		lengths = append(lengths, source.Len)
	}
	all := picksOf(lengths)
	order := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)).Perm(len(all))
	order = order[rapid.IntRange(0, len(all)-1).Draw(t, "left out"):]
	places, picks := make([]int64, len(order)), make([]column.Pick, len(order))
	for i, place := range order {
		places[i], picks[i] = int64(place), all[place]
	}
	want := column.Gather(a, sources, picks)
	defer want.Release()

	gather := column.NewTwoPassGather(a, lengths, len(places), slices.Chunk(places, 7))
	defer gather.Release()
	gather.BypassCache = rapid.Bool().Draw(t, "distant")
	columnGather := gather.Begin(a, want.Type)
	defer columnGather.Release()
	for _, source := range sources {
		columnGather.Add(source.Retain(), source)
	}
	done, cut := 0, rapid.IntRange(0, len(picks)).Draw(t, "cut")
	for _, part := range columnGather.Finish([]int{cut, len(picks) - cut}) {
		columntest.RequireRows(t, &want, done, &part)
		done += part.Len
		part.Release()
	}
	require.Equal(t, want.Len, done)
}

func TestTwoPassesGatherWhatGatherDoes(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		typ := columntest.Type(t)
		var sources []*column.Column
		for range rapid.IntRange(1, 4).Draw(t, "sources") {
			c := columntest.Column(t, a, typ, rapid.IntRange(1, 20).Draw(t, "rows"))
			defer c.Release()
			sources = append(sources, &c)
		}
		checkTwoPasses(t, a, sources)
	})
}

func TestTwoPassesServeSourcesOfSeveralSegments(t *testing.T) {
	const period = 13 // No segment's length is a multiple of it.
	kinds := []column.Kind{column.Int8, column.Float32, column.Int64, column.String}
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		typ := column.Scalar(rapid.SampledFrom(kinds).Draw(t, "kind"))
		var sources []*column.Column
		for _, rows := range []int{rapid.SampledFrom([]int{1 << 15, 1<<15 + 1, 1<<16 + 50}).Draw(t, "rows"), 100} {
			pattern := columntest.Column(t, a, typ, period)
			repeated := column.Concat(a, slices.Repeat([]*column.Column{&pattern}, rows/period+1))
			c := repeated.Slice(0, rows)
			defer column.ReleaseAll([]column.Column{pattern, repeated, c})
			sources = append(sources, &c)
		}
		checkTwoPasses(t, a, sources)
	})
}
