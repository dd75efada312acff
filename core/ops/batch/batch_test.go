package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestBatch(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "ends with a short batch", Input: 7, Steps: `{"op": "batch", "n": 3}`, Want: "[0 1 2] [3 4 5] [6]"},
		{Name: "drops the remainder", Input: 7, Steps: `{"op": "batch", "n": 3, "drop_remainder": true}`, Want: "[0 1 2] [3 4 5]"},
		{Name: "nests", Input: 8, Steps: `{"op": "batch", "n": 2}, {"op": "batch", "n": 2}`, Want: "[[0 1] [2 3]] [[4 5] [6 7]]"},
		{
			Name: "fills from good elements", Input: 8, Functions: []optest.Function{optest.FailsOn(1, 2, 6)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "batch", "n": 3}`,
			Want:  "! ! [0 3 4] ! [5 7]",
		},
	})
}
