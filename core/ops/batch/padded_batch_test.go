package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestPaddedBatch(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "pads to the longest member", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "padded_batch", "n": 2}`,
			Want:  "[[0] [1]] [[2 1 0] [3 2 1]] [[4 3 2 1]]",
		},
		{
			Name: "pads to a shape with a value", Input: 3, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "padded_batch", "n": 2, "padded_shapes": [3], "padding_values": 9}`,
			Want: "[[9 9 9] [1 9 9]] [[2 1 9]]",
		},
	})
}
