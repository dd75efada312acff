package shuffle

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

const (
	leastViewBytes   = 256     // Shorter elements cost the next step more to keep track of than a copy does.
	mostViewedChunks = 1 << 11 // Each chunk of views lists them all.
	viewChunkBytes   = 8 << 20 // Views copy nothing, and the next step would wait for each small chunk to get a core.
)

// findLists finds the window's lists, if the next step takes views and all of them can be given so.
func (w *shuffleWindow) findLists(s *core.Scope) {
	if s.Hints.From != s.Node || s.Hints.Lists == nil || w.bytes/w.len < leastViewBytes || len(w.chunks) > mostViewedChunks || !isRegular(w.chunks) {
		return
	}
	for _, c := range w.chunks {
		lists, ok := s.Hints.Lists(&c.Data)
		if w.lists = append(w.lists, lists); !ok || !lists.Offsets.Present() {
			w.releaseLists()
			return
		}
	}
}

func (w *shuffleWindow) releaseLists() {
	column.ReleaseAll(w.lists)
	w.lists = nil
}

// views returns the picked elements without a copy. The window lives as long as the views.
func (w *shuffleWindow) views(a *mem.Account, picks []column.Pick, mark core.Mark) *core.Chunk {
	// Flat tables keep the loop short, so that its cache misses overlap.
	type source struct {
		bounds []int64
		items  []byte
	}
	sources, tags := make([]source, len(w.lists)), make([]*column.Column, len(w.lists))
	for i := range sources {
		sources[i], tags[i] = source{w.lists[i].Bounds(), w.lists[i].Children[0].Data.Bytes}, &w.chunks[i].Tags
	}
	lists, width := make([][]byte, len(picks)), int64(w.lists[0].Type.Elem.Kind.Width())
	for i, p := range picks {
		s := &sources[p.Source()]
		lists[i] = s.items[s.bounds[p.Row()]*width : s.bounds[p.Row()+1]*width]
	}
	w.refs.Add(1)
	return core.NewViewChunk(core.ListViews{Lists: lists, Lease: mem.Lease(w.release)}, column.Gather(a, tags, picks), mark)
}
