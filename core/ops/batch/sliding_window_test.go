package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestSlidingWindow(t *testing.T) {
	const inRuns = `{"op": "map", "expressions": {"op": "tuple", "args": [{"op": "col"},
		{"op": "ge", "args": [{"op": "col"}, {"op": "literal", "value": 3}]}]}}, `
	optest.Run(t, []optest.Case{
		{Name: "overlapping", Input: 5, Steps: `{"op": "sliding_window", "size": 3}`, Want: "[0 1 2] [1 2 3] [2 3 4]"},
		{Name: "apart", Input: 12, Steps: `{"op": "sliding_window", "size": 2, "shift": 5, "stride": 2}`, Want: "[0 2] [5 7]"},
		{Name: "longer than its input", Input: 2, Steps: `{"op": "sliding_window", "size": 3}`},
		{
			Name: "of batches", Input: 6, Want: "[[0 1] [2 3]] [[2 3] [4 5]]",
			Steps: `{"op": "batch", "n": 2}, {"op": "sliding_window", "size": 2}`,
		},
		{
			Name: "within runs", Input: 8, Steps: inRuns + `{"op": "sliding_window", "size": 2, "shift": 2, "by": 1}`,
			Want: "([0 1] [false false]) ([3 4] [true true]) ([5 6] [true true])",
		},
		{
			Name: "begins afresh after a failed element", Input: 8, Functions: []optest.Function{optest.FailsOn(3)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "sliding_window", "size": 2, "shift": 3}`,
			Want:  "[0 1] ! [4 5]",
		},
	})
}
