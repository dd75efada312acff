package batch_test

import (
	"testing"

	"headrace/core/optest"
)

// countdown gives the list x, x-1 ... 1.
func countdown(x int64) any {
	list := []int64{}
	for ; x > 0; x-- {
		list = append(list, x)
	}
	return list
}

func TestUnbatch(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "undoes batch", Input: 7, Steps: `{"op": "batch", "n": 3}, {"op": "unbatch"}`, Want: "0 1 2 3 4 5 6"},
		{
			Name: "splits lists, and passes over an empty one", Input: 4, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "unbatch"}`,
			Want:  "1 2 1 3 2 1",
		},
		{
			Name: "passes a failed element on", Input: 5, Functions: []optest.Function{optest.FailsOn(2)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "batch", "n": 2}, {"op": "unbatch"}`,
			Want:  "0 1 ! 3 4",
		},
	})
}
