package batch

import (
	"sort"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
)

func (w *SlidingWindow) stream(s *core.Scope, at *core.Position) (core.Stream, error) {
	var given int64
	if err := at.Read(&given); err != nil || given > 1 {
		return nil, core.ErrPosition
	}
	r := &slidingRun{SlidingWindow: w, scope: s, held: s.Reserve(), runs: runFinder{by: w.By}, next: given * w.Shift, batchRows: s.BatchRows}
	s.BatchRows = 0
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	r.input = core.NewCursor(core.Each(input, ofOneType(s)), at.Input(0))
	return ops.Produce(r.advance, r.close), nil
}

// heldRows are consecutive elements that a window may yet need.
type heldRows struct {
	*core.Chunk
	first  int64      // The number of the first.
	before core.Point // That element.
}

func (h heldRows) end() int64 { return h.first + int64(h.Len()) }

type slidingRun struct {
	*SlidingWindow
	scope     *core.Scope
	input     *core.Cursor
	runs      runFinder
	held      admission.Reservation
	batchRows int

	parts      []heldRows
	read, next int64 // The count of elements so far, and the number of the next window's first.
}

// advance emits some windows if there are any, and otherwise reads on.
func (r *slidingRun) advance(emit core.Emit) error {
	r.dropBefore(r.next)
	if n := r.windowsIn(r.read - r.next); n > 0 {
		return r.gather(n, emit)
	}
	if head, _, err := r.input.Peek(); err == nil && head.Fault != nil {
		failed, _ := r.input.Take(1)
		failed.Mark, r.next = ops.WithCounts(failed.Mark, 0), r.read
		emit(failed)
		return nil
	}
	n, begins, err := r.runs.next(r.scope, r.input)
	if err != nil {
		return err
	} else if begins {
		r.next = r.read
		r.dropBefore(r.next)
	}
	part := heldRows{first: r.read, before: r.input.Point()}
	part.Chunk, _ = r.input.Take(n)
	r.parts, r.read = append(r.parts, part), part.end()
	if !r.held.Grow(part.Size()) {
		return r.errTooLarge(r.scope)
	}
	return nil
}

func (r *slidingRun) dropBefore(element int64) {
	for len(r.parts) > 0 && r.parts[0].end() <= element {
		r.held.Grow(-r.parts[0].Size())
		r.parts[0].Release()
		r.parts[0], r.parts = heldRows{}, r.parts[1:]
	}
}

// gather emits some of the n windows whose elements are all held.
func (r *slidingRun) gather(n int64, emit core.Emit) error {
	const pickBytes = 8
	last := r.parts[len(r.parts)-1]
	windowBytes := (last.Data.Size()/last.Len() + pickBytes) * int(r.Size)
	n = min(n, int64(ops.RowsToCopy(windowBytes, ops.FetchBytes, r.batchRows)), r.scope.JobBytes()/int64(windowBytes)+1)
	sources := make([]*column.Column, len(r.parts))
	for i, part := range r.parts {
		sources[i] = &part.Data
	}
	picks, firsts, starts := make([]column.Pick, 0, n*r.Size), make([]core.Tag, n), make([]core.Point, n)
	for window := range firsts {
		source := sort.Search(len(r.parts), func(i int) bool { return r.parts[i].end() > r.next })
		part := r.parts[source]
		row := int(r.next - part.first)
		if firsts[window], starts[window] = part.Tag(row), part.before; row > 0 {
			starts[window] = part.Mark.After(row - 1)
		}
		for range r.Size {
			for ; row >= sources[source].Len; source++ {
				row -= sources[source].Len
			}
			picks, row = append(picks, column.PickOf(source, row)), row+int(r.Stride)
		}
		r.next += r.Shift
	}
	return r.emitWindows(r.scope, column.Gather(r.scope.Memory, sources, picks), firsts, markOf(starts, 1), emit)
}

func (r *slidingRun) close() {
	r.input.Close()
	r.dropBefore(r.read)
	r.held.Clear()
}
