package transform_test

import (
	"fmt"
	"testing"

	"headrace/core/optest"
)

func TestTakeWhile(t *testing.T) {
	const byFunction = `{"op": "take_while", "function": {"slot": 0, "name": "f"}}`
	const failing = `{"op": "map", "function": {"slot": 1, "name": "g"}}, `
	until := func(stop int) string {
		return fmt.Sprintf(`{"op": "take_while", "expression": {"op": "ne", "args": [{"op": "col"}, {"op": "literal", "value": %d}]}}`, stop)
	}
	notFour := func(x int64) any { return x != 4 }
	failsAroundFour := func(x int64) any {
		if x == 1 || x == 5 {
			return optest.FailsOn(x)(x)
		}
		return x != 4
	}
	optest.Run(t, []optest.Case{
		{Name: "by a function", Input: 9, Steps: byFunction, Functions: []optest.Function{notFour}, Want: "0 1 2 3"},
		{Name: "by an expression", Input: 9, Steps: until(4), Want: "0 1 2 3"},
		{Name: "may keep nothing", Input: 9, Steps: until(0), Want: ""},
		{Name: "may keep all", Input: 3, Steps: until(9), Want: "0 1 2"},
		{Name: "ends an endless input", Input: 9, Steps: `{"op": "repeat"}, ` + until(4), Want: "0 1 2 3"},
		{Name: "stops in each pass", Input: 9, Steps: until(2) + `, {"op": "repeat", "count": 3}`, Want: "0 1 0 1 0 1"},
		{Name: "ends a short batch", Input: 9, Steps: until(5) + `, {"op": "batch", "n": 2}`, Want: "[0 1] [2 3] [4]"},
		{
			Name: "passes on only the failures before the stop", Input: 9, Steps: failing + until(4),
			Functions: []optest.Function{nil, optest.FailsOn(2, 5)}, Want: "0 1 ! 3",
		},
		{
			Name: "its function fails only before the stop", Input: 9, Steps: byFunction,
			Functions: []optest.Function{failsAroundFour}, Want: "0 ! 2 3",
		},
	})
}
