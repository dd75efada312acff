package combine_test

import (
	"testing"

	"headrace/core/optest"
)

func TestFlatMap(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "gives all of each dataset", Input: 4, Functions: []optest.Function{tens},
			Steps: `{"op": "flat_map", "function": {"slot": 0, "name": "f"}}`,
			Want:  "10 20 21 30 31 32",
		},
		{
			Name: "passes a failed element on", Input: 4, Functions: []optest.Function{optest.FailsOn(2), tens},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "flat_map", "function": {"slot": 1, "name": "f"}}`,
			Want: "10 ! 30 31 32",
		},
	})
}
