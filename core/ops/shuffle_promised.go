package ops

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// A table that is too large for the cache would be written to memory by its reader only to be read
// back by the shuffle. So the shuffle asks for promises, and decodes each column as it gathers it.
const (
	leastPromisedBytes = 4 << 20
	mostPromisedFiles  = 32 // In a window.
)

var errBrokenPromise = errors.New("a window of promised rows has a bad record")

// wantsPromises reports whether windows have a known size that is large and easily fits, and enough
// columns to keep the threads busy.
func (h *Shuffle) wantsPromises(s *core.Scope) bool {
	if !s.Optimize || !s.Ahead || h.Size == nil || !isNarrowTable(&s.Node.Facts) {
		return false
	}
	fields, rowBytes := s.Node.Element.Fields, tableRowBytes(s.Node.Element)
	return len(fields) >= s.Threads && *h.Size >= leastPromisedBytes/rowBytes && *h.Size <= min(s.MemoryLimit/4/rowBytes, 1<<31) &&
		!slices.ContainsFunc(fields, func(f column.Field) bool { return f.Type.RowWidth() == 0 })
}

// mixPromises shuffles promised rows until one turns out bad. A bad record can stand for many rows,
// which moves the ends of the windows, so it then goes on from its last output without promises.
func (h *Shuffle) mixPromises(s *core.Scope, at *core.Position) (core.Stream, error) {
	mem.SpaceOutCollections()
	stream, err := s.Branch(func(s *core.Scope) (core.Stream, error) {
		promises := &core.Promises{Scope: s, LeastRows: *h.Size / mostPromisedFiles}
		s.Borrower = core.Borrower{From: s.Node.Inputs[0], Promises: promises}
		return h.mix(s, at, true)
	})
	if err != nil {
		return nil, err
	}
	reopen := func(at *core.Position) (core.Stream, error) { return h.mix(s, at, false) }
	return &hopefulStream{stream, core.PointAt(at), reopen}, nil
}

type hopefulStream struct {
	core.Stream
	point  core.Point
	reopen func(*core.Position) (core.Stream, error)
}

func (h *hopefulStream) Next() (*core.Chunk, error) {
	c, err := h.Stream.Next()
	if errors.Is(err, errBrokenPromise) {
		h.Close()
		h.Stream = core.Lazy(func() (core.Stream, error) { return h.reopen(h.point.Position()) })
		return h.Stream.Next()
	} else if err == nil {
		h.point = c.Mark.After(c.Len() - 1)
	}
	return c, err
}
