package plan

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"
	"headrace/core"
)

// runShare returns the numbers of a plan's batches from a state on, and the state before each.
func runShare(t *rapid.T, text []byte, state *core.State, chunkRows int) (batches [][]int64, states []core.State) {
	n, err := Parse(text, noHandles)
	require.NoError(t, err)
	defer n.Release()
	it, err := core.NewIterator(n, core.RunOptions{State: state, ChunkRows: chunkRows})
	require.NoError(t, err)
	defer func() {
		it.Close()
		require.Zero(t, it.Memory.Used())
	}()
	for {
		before, err := it.State(0)
		require.NoError(t, err)
		states = append(states, before)
		batch, err := it.Next(time.Minute)
		if errors.Is(err, io.EOF) {
			return batches, states
		}
		require.NoError(t, err)
		batches = append(batches, slices.Clone(mem.View[int64](batch.Rows.Children[0].Data)[:batch.Rows.Len]))
		batch.Rows.Release()
	}
}

func TestSharesOfFilesAreDisjointAndAnyStateRestoresAnyRank(t *testing.T) {
	t.Setenv("HEADRACE_CACHE_DIR", t.TempDir())
	root := t.TempDir()
	propertytest.Check(t, func(t *rapid.T) {
		folder, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		total := 0
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 12), 1, 7).Draw(t, "sizes") {
			var lines strings.Builder
			for range size {
				fmt.Fprintf(&lines, "{\"n\": %d}\n", total)
				total++
			}
			require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".jsonl")), []byte(lines.String()), 0o600))
		}
		world, even := rapid.IntRange(1, 4).Draw(t, "world"), rapid.Bool().Draw(t, "even")
		cycle, size := rapid.IntRange(1, 4).Draw(t, "cycle"), rapid.IntRange(1, 4).Draw(t, "batch")
		between := rapid.SampledFrom([]string{"", `{"op": "skip", "n": 0},`}).Draw(t, "between")
		share := func(rank int) []byte {
			return planOf(fmt.Sprintf(`{"op": "read_jsonl", "paths": [%q], "shuffle_files": true, "seed": 1, "cycle_length": %d}, %s
				{"op": "split_by_rank", "rank": %d, "world_size": %d, "even": %t}, {"op": "batch", "n": %d}`,
				folder, cycle, between, rank, world, even, size))
		}

		_, states := runShare(t, share(rapid.IntRange(0, world-1).Draw(t, "saver")), nil, 0)
		step := rapid.IntRange(0, len(states)-1).Draw(t, "step")
		var seen []int64
		for rank := range world {
			batches, _ := runShare(t, share(rank), nil, rank)
			own := slices.Concat(batches...)
			require.True(t, len(own) == total/world || !even && len(own) == total/world+1)
			rest, _ := runShare(t, share(rank), &states[step], 0)
			require.Equal(t, slices.Concat(batches[min(step, len(batches)):]...), slices.Concat(rest...))
			seen = append(seen, own...)
		}
		if slices.Sort(seen); even {
			total -= total % world
		}
		require.Len(t, seen, total)
		require.Len(t, slices.Compact(seen), total)
	})
}
