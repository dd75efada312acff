package combine_test

import (
	"fmt"
	"testing"

	"headrace/core/optest"
)

// tens gives x numbers from 10x on.
func tens(x int64) any {
	return optest.Dataset(fmt.Sprintf(`{"op": "range", "start": %d, "stop": %d}`, 10*x, 11*x))
}

func TestInterleave(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "takes an element from each slot in turn", Input: 4, Functions: []optest.Function{tens},
			Steps: `{"op": "interleave", "cycle_length": 2, "function": {"slot": 0, "name": "f"}}`,
			Want:  "10 20 21 30 31 32",
		},
		{
			Name: "takes blocks", Input: 5, Functions: []optest.Function{tens},
			Steps: `{"op": "interleave", "cycle_length": 2, "block_length": 2, "function": {"slot": 0, "name": "f"}}`,
			Want:  "10 20 21 30 31 32 40 41 42 43",
		},
		{
			Name: "keeps its order when it reads in parallel", Input: 5, Functions: []optest.Function{tens},
			Steps: `{"op": "interleave", "cycle_length": 3, "num_parallel_calls": 3, "function": {"slot": 0, "name": "f"}}`,
			Want:  "10 20 30 21 31 40 32 41 42 43",
		},
	})
}
