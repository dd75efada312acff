package source_test

import (
	"testing"

	"headrace/core/optest"
)

func TestRange(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "counts from 0", Steps: `{"op": "range", "stop": 4}`, Want: "0 1 2 3"},
		{Name: "counts down by a step", Steps: `{"op": "range", "start": 7, "stop": -3, "step": -3}`, Want: "7 4 1 -2"},
		{Name: "may be empty", Steps: `{"op": "range", "start": 5, "stop": 5}`, Want: ""},
	})
}
