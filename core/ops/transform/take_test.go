package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestTake(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "keeps the first n", Input: 9, Steps: `{"op": "take", "n": 4}`, Want: "0 1 2 3"},
		{Name: "ends with a shorter input", Input: 2, Steps: `{"op": "take", "n": 4}`, Want: "0 1"},
		{Name: "keeps none of 0", Input: 3, Steps: `{"op": "take", "n": 0}`, Want: ""},
		{Name: "keeps all of -1", Input: 3, Steps: `{"op": "take", "n": -1}`, Want: "0 1 2"},
		{
			Name: "counts a failed element", Input: 9, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "take", "n": 3}`,
			Want:  "0 ! 2",
		},
		{Name: "ends an endless repeat", Input: 2, Steps: `{"op": "repeat"}, {"op": "take", "n": 5}`, Want: "0 1 0 1 0"},
	})
}
