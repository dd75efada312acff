package combine_test

import (
	"testing"

	"headrace/core/optest"
)

func TestConcatenate(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "gives each input in turn", Input: 2,
			Steps: `{"op": "range", "start": 10, "stop": 13, "id": "other"},
				{"op": "concatenate", "inputs": ["input", "other", "input"]}`,
			Want: "0 1 10 11 12 0 1",
		},
		{
			Name: "passes over an empty input", Input: 2,
			Steps: `{"op": "range", "stop": 0, "id": "none"}, {"op": "concatenate", "inputs": ["none", "input"]}`,
			Want:  "0 1",
		},
	})
}
