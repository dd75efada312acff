package shuffle

import (
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
)

// A shuffleWindow holds one window's elements for the jobs that gather them.
type shuffleWindow struct {
	chunks     []*core.Chunk
	places     column.RowFinder
	lists      []column.Column // For each chunk, if the window is given as views.
	deferred   bool            // Some of the chunks are.
	len        int64
	bytes      int64
	start, end core.Point
	refs       atomic.Int32
}

func (w *shuffleWindow) release() {
	if w.refs.Add(-1) == 0 {
		core.ReleaseAll(w.chunks)
		w.releaseLists()
	}
}

func (w *shuffleWindow) lengths() []int {
	lengths := make([]int, len(w.chunks))
	for i, c := range w.chunks {
		lengths[i] = c.Len()
	}
	return lengths
}
