package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestRepeat(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "runs its input again", Input: 3, Steps: `{"op": "repeat", "count": 2}`, Want: "0 1 2 0 1 2"},
		{Name: "gives nothing 0 times", Input: 3, Steps: `{"op": "repeat", "count": 0}`, Want: ""},
		{
			Name: "repeats a short last batch", Input: 3,
			Steps: `{"op": "batch", "n": 2}, {"op": "repeat", "count": 2}`,
			Want:  "[0 1] [2] [0 1] [2]",
		},
	})
}
