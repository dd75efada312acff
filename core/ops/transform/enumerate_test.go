package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestEnumerate(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "counts from its start", Input: 3, Steps: `{"op": "enumerate", "start": 5}`, Want: "(5 0) (6 1) (7 2)"},
		{
			Name: "uses up the number of a failed element", Input: 3, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "enumerate"}`,
			Want:  "(0 0) ! (2 2)",
		},
		{
			Name: "gives a batch one number", Input: 3,
			Steps: `{"op": "batch", "n": 2}, {"op": "enumerate"}`,
			Want:  "(0 [0 1]) (1 [2])",
		},
	})
}
