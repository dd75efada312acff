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
		{
			Name: "changes its weights at given elements, while the inputs go on", Input: 5,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "other"},
				{"op": "sample_from_datasets", "inputs": ["input", "other"], "weights": {"0": [1, 0], "10": [1, 0], "2": [0, 1], "5": [1, 0], "6": [0, 1], "7": [1, 0]}}`,
			Want: "0 1 10 11 12 2 13 3 4",
		},
		{
			Name: "draws as fixed weights do until they change", Input: 3,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "other"},
				{"op": "sample_from_datasets", "inputs": ["input", "other"], "seed": 2, "weights": {"0": [1, 1], "4": [0, 1]}}`,
			Want: "0 10 11 1 12 13 14 15",
		},
		{
			Name: "begins later weights early when nothing else is left, and still counts elements", Input: 2,
			Steps: `{"op": "range", "start": 10, "stop": 16, "id": "b"}, {"op": "range", "start": 20, "stop": 22, "id": "c"},
				{"op": "sample_from_datasets", "inputs": ["input", "b", "c"], "weights": {"0": [1, 0, 0], "4": [0, 1, 0], "6": [0, 0, 1]}}`,
			Want: "0 1 10 11 12 13 20 21",
		},
	})
}
