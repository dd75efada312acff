package shuffle

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core"
	"headrace/core/ops"
)

func recordsOf(l *runList) []int64 {
	records, next := []int64{}, l.from(0)
	for run := next(); run.Len > 0; run = next() {
		records = append(records, ops.Consecutive(run.First, int(run.Len))...)
	}
	return records
}

func TestRunsKeepToTheGroups(t *testing.T) {
	want := []core.RecordRun{{Len: 9}, {First: 9, Len: 12}, {First: 21, Len: 9}, {First: 30, Len: 9}, {First: 39, Len: 8}, {First: 47, Len: 1}}
	require.Equal(t, want, cutRuns([]int64{0, 4, 5, 0, 12, 26, 1, 0}, 10).page(0))
}

func TestASliceOfRunsIsThatOfTheirRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		groups, total := make([]int64, 1+r.IntN(30)), int64(0)
		for i := range groups {
			groups[i] = 1 + r.Int64N(100)
			total += groups[i]
		}
		list := cutRuns(groups, 1+r.Int64N(1<<r.IntN(8))).permuted(r.Uint64())
		records := recordsOf(list)
		require.Equal(t, ops.Consecutive(0, int(total)), slices.Sorted(slices.Values(records)))

		first := r.Int64N(total)
		n := 1 + r.Int64N(total-first)
		part, err := list.slice(t.Context(), first, n)
		require.NoError(t, err)
		require.Equal(t, records[first:first+n], recordsOf(part))

		places := ops.Consecutive(first, int(n))
		list.locate(places)
		require.Equal(t, records[first:first+n], places)
	}
}
