package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func square(x int64) any { return x * x }

func TestMap(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "by a function", Input: 5, Functions: []optest.Function{square},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}`,
			Want:  "0 1 4 9 16",
		},
		{
			Name: "keeps the order of parallel calls", Input: 9, Functions: []optest.Function{square},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}, "num_parallel_calls": 4}`,
			Want:  "0 1 4 9 16 25 36 49 64",
		},
		{
			Name: "fails one element alone", Input: 5, Functions: []optest.Function{optest.FailsOn(0, 3)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}`,
			Want:  "! 1 2 ! 4",
		},
		{
			Name: "by an expression", Input: 4,
			Steps: `{"op": "map", "expressions": {"op": "mul", "args": [{"op": "col"}, {"op": "literal", "value": 3}]}}`,
			Want:  "0 3 6 9",
		},
		{
			Name: "acts on each member of a batch", Input: 5,
			Steps: `{"op": "batch", "n": 2},
				{"op": "map", "expressions": {"op": "add", "args": [{"op": "col"}, {"op": "literal", "value": 1}]}}`,
			Want: "[1 2] [3 4] [5]",
		},
		{
			Name: "writes into the batch that follows", Input: 5,
			Steps: `{"op": "map", "expressions": {"op": "add", "args": [{"op": "col"}, {"op": "literal", "value": 1}]}},
				{"op": "batch", "n": 2}`,
			Want: "[1 2] [3 4] [5]",
		},
	})
}
