package combine_test

import (
	"testing"

	"headrace/core/optest"
)

func TestZip(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "ends with its shortest input", Input: 5,
			Steps: `{"op": "range", "start": 10, "stop": 13, "id": "other"}, {"op": "zip", "inputs": ["input", "other"]}`,
			Want:  "(0 10) (1 11) (2 12)",
		},
		{
			Name: "names its entries", Input: 2,
			Steps: `{"op": "range", "start": 10, "stop": 13, "id": "other"},
				{"op": "zip", "inputs": ["input", "other"], "names": ["x", "y"]}`,
			Want: "{x:0 y:10} {x:1 y:11}",
		},
		{
			Name: "fails where a member has", Input: 3, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}, "id": "f"},
				{"op": "range", "start": 10, "stop": 13, "id": "other"},
				{"op": "zip", "inputs": ["f", "other"]}`,
			Want: "(0 10) ! (2 12)",
		},
	})
}
