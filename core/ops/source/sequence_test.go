package source_test

import (
	"testing"

	"headrace/core/optest"
)

func tenfold(x int64) any { return 10 * x }

func TestSequence(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "calls its function for each index", Functions: []optest.Function{tenfold},
			Steps: `{"op": "from_sequence", "length": 4, "function": {"slot": 0, "name": "f"}}`,
			Want:  "0 10 20 30",
		},
		{
			Name: "fails one index alone", Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "from_sequence", "length": 4, "function": {"slot": 0, "name": "f"}}`,
			Want:  "0 ! 2 3",
		},
	})
}
