package split_test

import (
	"fmt"
	"testing"

	"headrace/core/optest"
)

func TestLanes(t *testing.T) {
	lanes := func(rank, world, lanes int) string {
		return fmt.Sprintf(`{"op": "split_by_rank", "rank": %d, "world_size": %d, "lanes": %d}, `, rank, world, lanes)
	}
	const (
		call   = `{"op": "map", "function": {"slot": 0, "name": "f"}}, `
		skip   = `{"op": "ignore_errors"}, `
		pairs  = `{"op": "batch", "n": 2}`
		threes = `{"op": "batch", "n": 3}`
	)
	optest.Run(t, []optest.Case{
		{Name: "a batch need not be a whole round", Input: 18, Steps: lanes(1, 2, 4) + threes, Want: "[1 3 5] [7 9 11] [13 15]"},
		{Name: "a rank may have one", Input: 7, Steps: lanes(1, 2, 2) + pairs, Want: "[1 3] [5]"},
		{
			Name: "steps run in each", Input: 12,
			Steps: lanes(0, 1, 3) + `{"op": "skip", "n": 1}, {"op": "take", "n": 2}, {"op": "repeat", "count": 2}, ` + threes,
			Want:  "[3 4 5] [6 7 8] [3 4 5] [6 7 8]",
		},
		{
			Name: "a failed element uses up no turn", Input: 9, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: lanes(0, 1, 3) + call + threes, Want: "! [0 4 2] [3 7 5] [6]",
		},
		{
			Name: "unequal ones end with the last whole batch", Input: 9, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: lanes(0, 1, 3) + call + skip + pairs, Want: "[0 4] [2 3] [7 5]",
		},
		{
			Name: "so they do in a padded batch", Input: 9, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: lanes(0, 1, 3) + call + skip + `{"op": "padded_batch", "n": 2}`, Want: "[0 4] [2 3] [7 5]",
		},
		{
			Name: "batches that are taken apart again are made in each", Input: 6,
			Steps: lanes(0, 1, 2) + pairs + `, {"op": "unbatch"}, {"op": "take", "n": 2}, ` + threes, Want: "[0 1 2] [3]",
		},
		{
			Name: "each has a cache", Input: 4,
			Steps: lanes(0, 1, 2) + `{"op": "cache"}, {"op": "repeat", "count": 2}, ` + threes, Want: "[0 1 2] [3 0 1] [2 3]",
		},
		{
			Name: "the end of the plan joins them too", Input: 9,
			Steps: lanes(0, 2, 4) + `{"op": "cache"}`, Want: "0 2 4 6",
		},
	})
}
