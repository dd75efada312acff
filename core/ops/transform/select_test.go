package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestSelect(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "keeps entries in the order given", Input: 2,
			Steps: `{"op": "zip", "inputs": ["input", "input", "input"], "names": ["a", "b", "c"]},
				{"op": "select", "names": ["c", "a"]}`,
			Want: "{c:0 a:0} {c:1 a:1}",
		},
		{
			Name: "acts on a batch", Input: 3,
			Steps: `{"op": "zip", "inputs": ["input", "input", "input"], "names": ["a", "b", "c"]},
				{"op": "batch", "n": 2},
				{"op": "select", "names": ["b"]}`,
			Want: "{b:[0 1]} {b:[2]}",
		},
	})
}
