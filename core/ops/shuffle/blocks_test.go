package shuffle_test

import (
	"testing"

	"headrace/core/optest"
)

// Saved states depend on these orders.
func TestShuffleInBlocks(t *testing.T) {
	const rows, shuffle = `{"op": "range", "stop": 19}, `, `{"op": "shuffle", "buffer_size": 6, "blocks": 2}`
	// A split and the shuffle choose a rank's records together, so neither alone has the Flow that the tester checks last.
	const split, end = `{"op": "split_by_rank", "rank": 1, "world_size": 2}, `, `{"op": "prefetch"}`
	optest.Run(t, []optest.Case{
		{Name: "gathers each window from runs", Steps: rows + shuffle, Want: "8 7 9 17 16 18 2 14 13 3 0 1 10 11 4 6 5 15 12"},
		{Name: "of nothing", Steps: `{"op": "range", "stop": 0}, ` + shuffle},
		{Name: "draws afresh in each pass", Steps: `{"op": "range", "stop": 9}, ` + shuffle + `, {"op": "repeat", "count": 2}`, Want: "5 7 4 3 8 6 2 0 1 8 6 1 7 2 0 4 5 3"},
		{Name: "gives a later split a stretch of the runs", Steps: rows + shuffle + ", " + split + end, Want: "13 3 14 4 15 5 11 10 6"},
		{Name: "deals runs for an earlier split", Steps: rows + split + shuffle + ", " + end, Want: "16 17 10 18 3 11 13 14 15"},
		{Name: "reads runs of a subset", Steps: rows + `{"op": "prefetch"}, {"op": "shard", "num_shards": 2, "index": 1}, ` + shuffle, Want: "13 15 7 17 11 9 1 3 5"},
	})
}
