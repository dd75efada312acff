package ops

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

const (
	leastLentBytes = 256     // Shorter elements cost a borrower more to keep track of than a copy does.
	mostLentChunks = 1 << 11 // Each loan lists them all.
	loanBytes      = 8 << 20 // A loan copies nothing, and the borrower would wait for each small one to get a core.
)

// offer finds the window's lists, if the next step borrows them and all of them can be lent.
func (w *shuffleWindow) offer(s *core.Scope) {
	if s.Borrower.From != s.Node || s.Borrower.Lists == nil || w.bytes/w.len < leastLentBytes || len(w.chunks) > mostLentChunks || !isRegular(w.chunks) {
		return
	}
	for _, c := range w.chunks {
		lists, ok := s.Borrower.Lists(&c.Data)
		if w.lists = append(w.lists, lists); !ok || !lists.Offsets.Present() {
			w.withdraw()
			return
		}
	}
}

func (w *shuffleWindow) withdraw() {
	column.ReleaseAll(w.lists)
	w.lists = nil
}

// lend returns the picked elements without a copy. The window lives as long as the loan.
func (w *shuffleWindow) lend(a *mem.Account, picks []column.Pick, mark core.Mark) *core.Chunk {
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
	return core.Lent(core.Loan{Lists: lists, Lease: mem.Lease(w.release)}, column.Gather(a, tags, picks), mark)
}
