package shuffle

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
)

// A table that is too large for the cache would be written to memory by its reader only to be read
// back by the shuffle. So the shuffle asks for deferred columns, and decodes each column as it gathers it.
const (
	leastDeferredBytes = 4 << 20
	mostDeferredFiles  = 32 // In a window.
)

var errBadDeferredRow = errors.New("a window of deferred rows has a bad record")

// wantsDeferred reports whether windows have a known size that is large and easily fits, and enough
// columns to keep the threads busy.
func (h *Shuffle) wantsDeferred(s *core.Scope) bool {
	if !s.Optimize || !s.Ahead || h.Size == nil || !ops.IsNarrowTable(&s.Node.Properties) {
		return false
	}
	fields, rowBytes := s.Node.Element.Fields, tableRowBytes(s.Node.Element)
	return len(fields) >= s.Threads && *h.Size >= leastDeferredBytes/rowBytes && *h.Size <= min(s.MemoryLimit/4/rowBytes, 1<<31) &&
		!slices.ContainsFunc(fields, func(f column.Field) bool { return f.Type.RowWidth() == 0 })
}

// openDeferred shuffles deferred rows until one turns out bad. A bad record can stand for many rows,
// which moves the ends of the windows, so it then goes on from its last output with nothing deferred.
func (h *Shuffle) openDeferred(s *core.Scope, at *core.Position) (core.Stream, error) {
	mem.SpaceOutCollections()
	stream, err := s.Branch(func(s *core.Scope) (core.Stream, error) {
		deferral := &core.DeferralTerms{Scope: s, LeastRows: *h.Size / mostDeferredFiles}
		s.Hints = core.InputHints{From: s.Node.Inputs[0], Deferral: deferral}
		return h.openInMemory(s, at, true)
	})
	if err != nil {
		return nil, err
	}
	reopen := func(at *core.Position) (core.Stream, error) { return h.openInMemory(s, at, false) }
	return &fallbackStream{stream, core.PointAt(at), reopen}, nil
}

type fallbackStream struct {
	core.Stream
	point  core.Point
	reopen func(*core.Position) (core.Stream, error)
}

func (h *fallbackStream) Next() (*core.Chunk, error) {
	c, err := h.Stream.Next()
	if errors.Is(err, errBadDeferredRow) {
		h.Close()
		h.Stream = core.Lazy(func() (core.Stream, error) { return h.reopen(h.point.Position()) })
		return h.Stream.Next()
	} else if err == nil {
		h.point = c.Mark.After(c.Len() - 1)
	}
	return c, err
}
