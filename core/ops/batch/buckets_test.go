package batch_test

import (
	"testing"

	"headrace/core/optest"
)

func TestBuckets(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "groups lists of a like length", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "bucket_by_sequence_length", "bucket_boundaries": [3], "bucket_batch_sizes": [2, 2]}`,
			Want: "[[0] [1]] [[3 2 1 0] [4 3 2 1]] [[2 1]]",
		},
		{
			Name: "empties every bucket after a window", Input: 5, Functions: []optest.Function{countdown},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}},
				{"op": "bucket_by_sequence_length", "bucket_boundaries": [3], "bucket_batch_sizes": [2, 2], "window": 4}`,
			Want: "[[0] [1]] [[2 1]] [[3 2 1]] [[4 3 2 1]]",
		},
	})
}
