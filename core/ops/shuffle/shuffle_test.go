package shuffle_test

import (
	"testing"

	"headrace/core/optest"
)

// Saved states depend on these orders. Each is the same by index and in memory.
func TestShuffle(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "permutes the whole input", Input: 10, Steps: `{"op": "shuffle"}`, Want: "1 0 2 6 3 8 9 5 7 4"},
		{Name: "permutes each window", Input: 10, Steps: `{"op": "shuffle", "buffer_size": 4}`, Want: "1 0 2 3 6 5 4 7 9 8"},
		{Name: "takes a seed of its own", Input: 10, Steps: `{"op": "shuffle", "seed": 7}`, Want: "6 3 4 7 2 0 8 5 9 1"},
		{
			Name: "draws afresh in each pass", Input: 5,
			Steps: `{"op": "shuffle"}, {"op": "repeat", "count": 2}`,
			Want:  "0 1 4 3 2 2 0 4 1 3",
		},
		{
			Name: "can keep its order", Input: 5,
			Steps: `{"op": "shuffle", "reshuffle_each_iteration": false}, {"op": "repeat", "count": 2}`,
			Want:  "4 2 0 3 1 4 2 0 3 1",
		},
		{Name: "moves batches whole", Input: 7, Steps: `{"op": "batch", "n": 2}, {"op": "shuffle"}`, Want: "[2 3] [0 1] [4 5] [6]"},
		{
			Name: "moves a failed element like any other", Input: 10, Functions: []optest.Function{optest.FailsOn(6)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "shuffle"}`,
			Want:  "1 0 2 ! 3 8 9 5 7 4",
		},
	})
}
