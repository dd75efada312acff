package ops

import (
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
)

// A shuffleWindow holds one window's elements for the jobs that gather them.
type shuffleWindow struct {
	chunks     []*core.Chunk
	firsts     []int64         // The place of each chunk's first element, and then len.
	guide      []int32         // The chunk that holds every guideStep-th place.
	lists      []column.Column // For each chunk, if the window is lent.
	promised   bool            // Some of the chunks are.
	len        int64
	bytes      int64
	start, end core.Point
	refs       atomic.Int32
}

func (w *shuffleWindow) release() {
	if w.refs.Add(-1) == 0 {
		core.ReleaseAll(w.chunks)
		w.withdraw()
	}
}

// guideStep keeps the guide small enough to stay in cache, and the search from it short.
const guideStep = 32

func (w *shuffleWindow) index() {
	w.firsts, w.guide = make([]int64, len(w.chunks)+1), make([]int32, 0, w.len/guideStep+1)
	for source, c := range w.chunks {
		w.firsts[source+1] = w.firsts[source] + int64(c.Len())
		for int64(len(w.guide))*guideStep < w.firsts[source+1] {
			w.guide = append(w.guide, int32(source))
		}
	}
}

// find returns the element at a place in the input's order.
func (w *shuffleWindow) find(place int64) column.Pick {
	source := int(w.guide[uint64(place)/guideStep])
	for place >= w.firsts[source+1] {
		source++
	}
	return column.PickOf(source, int(place-w.firsts[source]))
}
