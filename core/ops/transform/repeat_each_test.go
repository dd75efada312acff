package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestRepeatEach(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "gives the copies in a row", Input: 3, Steps: `{"op": "repeat_each", "n": 3}`, Want: "0 0 0 1 1 1 2 2 2"},
		{Name: "of nothing", Input: 2, Steps: `{"op": "skip", "n": 2}, {"op": "repeat_each", "n": 3}`, Want: ""},
		{Name: "copies batches", Input: 3, Steps: `{"op": "batch", "n": 2}, {"op": "repeat_each", "n": 2}`, Want: "[0 1] [0 1] [2] [2]"},
		{
			Name: "lets a shard take one copy of each", Input: 3,
			Steps: `{"op": "repeat_each", "n": 2}, {"op": "shard", "num_shards": 2, "index": 1}`, Want: "0 1 2",
		},
		{
			Name: "copies a failed element", Input: 3, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "repeat_each", "n": 2}`,
			Want:  "0 0 ! ! 2 2",
		},
	})
}
