package transform_test

import (
	"testing"

	"headrace/core/optest"
)

const threeColumns = `{"op": "zip", "inputs": ["input", "input", "input"], "names": ["a", "b", "c"]}, `

func TestDrop(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "keeps the others in order", Input: 2, Steps: threeColumns + `{"op": "drop", "names": ["b"]}`, Want: "{a:0 c:0} {a:1 c:1}"},
		{
			Name: "passes over an absent name unless it is strict", Input: 3,
			Steps: threeColumns + `{"op": "batch", "n": 2}, {"op": "drop", "names": ["c", "z", "a"], "strict": false}`,
			Want:  "{b:[0 1]} {b:[2]}",
		},
	})
}

func TestRename(t *testing.T) {
	optest.Run(t, []optest.Case{{
		Name: "exchanges names, and keeps the order", Input: 2,
		Steps: threeColumns + `{"op": "rename", "mapping": {"a": "c", "c": "a"}}`,
		Want:  "{c:0 b:0 a:0} {c:1 b:1 a:1}",
	}})
}
