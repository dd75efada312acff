package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestSkip(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "leaves out the first n", Input: 7, Steps: `{"op": "skip", "n": 4}`, Want: "4 5 6"},
		{Name: "may pass the end", Input: 2, Steps: `{"op": "skip", "n": 4}`, Want: ""},
		{
			Name: "counts a failed element", Input: 5, Functions: []optest.Function{optest.FailsOn(0, 3)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "skip", "n": 2}`,
			Want:  "2 ! 4",
		},
	})
}
