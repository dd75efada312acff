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
		{
			Name: "cuts a long document where it is asked to", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "pack", "length": 3, "strategy": "whole", "truncate": true, "segments": false, "boundaries": true}`,
			Want: "{tokens:[2 1 1] segment_boundaries:[0 2 3]} {tokens:[3 2 1] segment_boundaries:[0 3]} " +
				"{tokens:[4 3 2] segment_boundaries:[0 3]}",
		},
		{
			Name: "packs aligned columns, and fails a document that cannot stay whole", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "map", "expressions": {"op": "dict", "names": ["a", "labels"], "args": [{"op": "col"}, {"op": "col"}]}},
				{"op": "pack", "column": ["a", "labels"], "length": 4, "eos": 9, "strategy": "whole", "segments": false}`,
			Want: "! {a:[1 9 0 0] labels:[1 9 -100 -100]} {a:[2 1 9 9] labels:[2 1 9 9]} {a:[3 2 1 9] labels:[3 2 1 9]}",
		},
	})
}
