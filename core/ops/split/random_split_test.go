package split_test

import (
	"testing"

	"headrace/core/optest"
)

// Saved states depend on these parts. Each is the same by index and as a stream.
func TestRandomSplit(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "keeps its fraction", Input: 10,
			Steps: `{"op": "random_split", "fractions": [0.7, 0.3], "seed": 3, "index": 0}`,
			Want:  "0 1 3 4 5 6 9",
		},
		{
			Name: "leaves the rest to the next part", Input: 10,
			Steps: `{"op": "random_split", "fractions": [0.7, 0.3], "seed": 3, "index": 1}`,
			Want:  "2 7 8",
		},
		{
			Name: "divides each class", Input: 10,
			Steps: `{"op": "random_split", "fractions": [0.5, 0.5], "seed": 3, "index": 1, "stratify": [7, 7, 7, 7, 7, 7, 1, 1, 0, 0]}`,
			Want:  "0 4 5 6 8",
		},
	})
}
