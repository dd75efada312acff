package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestIgnoreErrors(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "leaves out failed elements", Input: 6, Functions: []optest.Function{optest.FailsOn(0, 3, 5)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "ignore_errors"}`,
			Want:  "1 2 4",
		},
		{
			Name: "may reach its limit", Input: 4, Functions: []optest.Function{optest.FailsOn(1, 2)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "ignore_errors", "max_errors": 2}`,
			Want:  "0 3",
		},
	})
}
