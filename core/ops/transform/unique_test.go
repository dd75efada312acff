package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestUnique(t *testing.T) {
	const mapped = `{"op": "map", "function": {"slot": 0, "name": "f"}}, `
	optest.Run(t, []optest.Case{
		{
			Name: "keeps the first of each value", Input: 8, Steps: mapped + `{"op": "unique"}`, Want: "0 1 4 2",
			Functions: []optest.Function{func(x int64) any { return x * x % 7 }},
		},
		{
			Name: "passes on each failed element", Input: 3, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "repeat", "count": 2}, ` + mapped + `{"op": "unique"}`, Want: "0 ! 2 !",
		},
		{Name: "of nothing", Input: 3, Steps: `{"op": "take", "n": 0}, {"op": "unique"}`},
	})
}
