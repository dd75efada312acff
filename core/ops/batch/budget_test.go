package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestBudget(t *testing.T) {
	const lists = `{"op": "map", "function": {"slot": 0, "name": "f"}}, `
	optest.Run(t, []optest.Case{
		{
			Name: "ends a batch before the element that it cannot hold", Input: 5, Functions: []optest.Function{countdown},
			Steps: lists + `{"op": "batch_by_budget", "budget": 6}`,
			Want:  "[[0 0] [1 0] [2 1]] [[3 2 1]] [[4 3 2 1]]",
		},
		{
			Name: "counts the padding, and fails an element that is over the budget", Input: 6, Functions: []optest.Function{countdown},
			Steps: lists + `{"op": "batch_by_budget", "budget": 5, "pad_to_multiple_of": 2, "padding_side": "left"}`,
			Want:  "[[0 0] [0 1]] [[2 1]] [[0 3 2 1]] ! [[4 3 2 1]]",
		},
		{
			Name: "sorts each window", Input: 7,
			Steps: `{"op": "batch_by_budget", "budget": 6, "sort_window": 4}`,
			Want:  "[1 0] [3 2] [4] [5] [6]",
		},
		{
			Name: "passes on a failed element", Input: 5, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: lists + `{"op": "batch_by_budget", "budget": 100, "sort_window": 4, "max_batch_size": 2}`,
			Want:  "! [0] [3 2] [4]",
		},
		{Name: "gives nothing for nothing", Input: 1, Steps: `{"op": "skip", "n": 1}, {"op": "batch_by_budget", "budget": 1}`, Want: ""},
	})
}
