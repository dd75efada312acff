package combine_test

import (
	"testing"

	"headrace/core/optest"
)

// Saved states depend on these draws.
func TestSample(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "goes on when an input has ended", Input: 3,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "other"},
				{"op": "sample_from_datasets", "inputs": ["input", "other"], "seed": 2}`,
			Want: "0 10 11 1 12 13 2 14 15",
		},
		{
			Name: "can stop there", Input: 2,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "other"},
				{"op": "sample_from_datasets", "inputs": ["input", "other"], "seed": 2, "stop_on_empty_dataset": true}`,
			Want: "0 10 11 1 12 13",
		},
		{
			Name: "never draws a weight of 0", Input: 3,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "other"},
				{"op": "sample_from_datasets", "inputs": ["input", "other"], "weights": [1, 0]}`,
			Want: "0 1 2",
		},
	})
}
