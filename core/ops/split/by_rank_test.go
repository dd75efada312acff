package split_test

import (
	"testing"

	"headrace/core/optest"
)

func TestSplitByRank(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "leaves out a round that is not whole", Input: 7,
			Steps: `{"op": "split_by_rank", "rank": 0, "world_size": 3}`,
			Want:  "0 3",
		},
		{
			Name: "keeps that round if uneven", Input: 7,
			Steps: `{"op": "split_by_rank", "rank": 0, "world_size": 3, "even": false}`,
			Want:  "0 3 6",
		},
		{
			Name: "gives the last rank its own", Input: 7,
			Steps: `{"op": "split_by_rank", "rank": 2, "world_size": 3, "even": false}`,
			Want:  "2 5",
		},
	})
}
