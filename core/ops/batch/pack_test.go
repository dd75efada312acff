package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestPack(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "lays documents end to end", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "pack", "length": 4, "segments": false}`,
			Want:  "{tokens:[1 2 1 3]} {tokens:[2 1 4 3]} {tokens:[2 1 0 0]}",
		},
		{
			Name: "ends each document with eos", Input: 3, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "pack", "length": 3, "eos": 9, "segments": false}`,
			Want: "{tokens:[9 1 9]} {tokens:[2 1 9]}",
		},
		{
			Name: "keeps documents whole by best fit", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "pack", "length": 5, "strategy": "best_fit", "segments": false}`,
			Want: "{tokens:[3 2 1 2 1]} {tokens:[4 3 2 1 1]}",
		},
	})
}
