package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestSizes(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "in turn", Input: 6, Steps: `{"op": "batch_by_sizes", "sizes": [1, 3]}`, Want: "[0] [1 2 3] [4] [5]"},
		{
			Name: "around a failed element", Input: 7, Functions: []optest.Function{optest.FailsOn(2)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "batch_by_sizes", "sizes": [1, 3], "drop_remainder": true}`,
			Want:  "[0] ! [1 3 4] [5]",
		},
	})
}
