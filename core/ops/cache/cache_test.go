package cache_test

import (
	"fmt"
	"testing"

	"headrace/core/optest"
)

func TestCacheInMemory(t *testing.T) {
	optest.Run(t, []optest.Case{
		{
			Name: "gives the same cold and warm", Input: 3,
			Steps: `{"op": "cache"}, {"op": "repeat", "count": 2}`,
			Want:  "0 1 2 0 1 2",
		},
		{
			Name: "keeps a failed element", Input: 3, Functions: []optest.Function{optest.FailsOn(1)},
			Steps: `{"op": "map", "function": {"slot": 0, "name": "f"}}, {"op": "cache"}, {"op": "repeat", "count": 2}`,
			Want:  "0 ! 2 0 ! 2",
		},
		{Name: "is shuffled by index", Input: 10, Steps: `{"op": "cache"}, {"op": "shuffle"}`, Want: "1 0 2 6 3 8 9 5 7 4"},
	})
}

// The first run of a case fills the folder, and the others read it.
func TestCacheOnDisk(t *testing.T) {
	folder := t.TempDir()
	optest.Run(t, []optest.Case{
		{Name: "gives the same cold and warm", Input: 4, Steps: fmt.Sprintf(`{"op": "cache", "path": %q}`, folder), Want: "0 1 2 3"},
		{
			Name: "keeps batches", Input: 5,
			Steps: fmt.Sprintf(`{"op": "batch", "n": 2}, {"op": "cache", "path": %q}`, folder),
			Want:  "[0 1] [2 3] [4]",
		},
	})
}
