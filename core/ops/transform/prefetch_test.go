package transform_test

import (
	"testing"

	"headrace/core/optest"
)

func TestPrefetch(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "changes nothing", Input: 5, Steps: `{"op": "prefetch", "buffer_size": 2}`, Want: "0 1 2 3 4"},
		{
			Name: "passes a failed element on", Input: 4, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "prefetch", "buffer_size": -1}`,
			Want:  "0 ! 2 3",
		},
	})
}
