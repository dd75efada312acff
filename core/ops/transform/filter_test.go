package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func isOdd(x int64) any { return x%2 == 1 }

func TestFilter(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "by a function", Input: 8, Functions: []optest.Function{isOdd},
			Steps: `{"op": "filter", "function": {"slot": 0, "name": "f"}}`,
			Want:  "1 3 5 7",
		},
		{
			Name: "by an expression", Input: 8,
			Steps: `{"op": "filter", "expression": {"op": "ge", "args": [{"op": "col"}, {"op": "literal", "value": 5}]}}`,
			Want:  "5 6 7",
		},
		{
			Name: "may keep nothing", Input: 8,
			Steps: `{"op": "filter", "expression": {"op": "lt", "args": [{"op": "col"}, {"op": "literal", "value": 0}]}}`,
			Want:  "",
		},
		{
			Name: "passes a failed element on", Input: 6, Functions: []optest.Function{optest.FailsOn(2), isOdd},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "filter", "function": {"slot": 1, "name": "f"}}`,
			Want: "1 ! 3 5",
		},
	})
}
