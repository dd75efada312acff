package split_test

import (
	"testing"

	"headrace/core/optest"
)

func TestShard(t *testing.T) {
	optest.Run(t, []optest.Case{
		{Name: "keeps every n-th element", Input: 10, Steps: `{"op": "shard", "num_shards": 3, "index": 1}`, Want: "1 4 7"},
		{Name: "may be empty", Input: 2, Steps: `{"op": "shard", "num_shards": 4, "index": 3}`, Want: ""},
		{
			Name: "counts a failed element", Input: 6, Functions: []optest.Function{optest.FailsOn(1, 2)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "shard", "num_shards": 2, "index": 0}`,
			Want:  "0 ! 4",
		},
	})
}
