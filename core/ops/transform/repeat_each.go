package transform

import (
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// RepeatEach gives each element N times in a row, a failed one too. Each copy has its own key, so later steps draw
// differently for it. As a stream, its position is its input's before the element being copied, and the count of that
// element's copies so far.
type RepeatEach struct {
	N int64 `json:"n" plan:"required"`
}

// Traits implements core.Op.
func (*RepeatEach) Traits() traits.Set {
	return traits.Set{
		Flow: traits.Duplicate, Index: traits.Renumbers, Ranks: traits.CountsAlike,
		Split: traits.SplitBefore, IgnoresValues: true, KeepsBatches: true,
	}
}

// Describe implements core.Op.
func (r *RepeatEach) Describe(n *core.Node) error {
	switch {
	case r.N < 1 || r.N > math.MaxInt32:
		return fmt.Errorf("n is %d; it must be from 1 to 2^31 - 1", r.N)
	case n.Length > math.MaxInt64/r.N:
		return fmt.Errorf("%d copies of %d elements are more than can be counted. Use a smaller n", r.N, n.Length)
	case n.Length > 0:
		n.Length *= r.N
	}
	n.Identify("%d", r.N)
	return nil
}

// rekey gives each of c's elements the key of the copy that stands at its place.
func (r *RepeatEach) rekey(s *core.Scope, c *core.Chunk, places []int64) {
	ops.DeriveKeys(s, c, func(i int) uint64 { return uint64(places[i] % r.N) })
}

// Index implements core.Indexer. The table has a row for each copy, since only a fetch can give it its key.
func (r *RepeatEach) Index(s *core.Scope) core.Index {
	input := s.FlatIndex(0)
	index := input
	if index.Len = s.Node.Length; input.SizeOf != nil {
		index.SizeOf = func(place int64) int { return input.SizeOf(place / r.N) }
	}
	index.Fetch = func(places []int64, emit core.Emit) {
		originals := make([]int64, len(places))
		for i, place := range places {
			originals[i] = place / r.N
		}
		input.Fetch(originals, func(c *core.Chunk) {
			r.rekey(s, c, places)
			places = places[c.Len():]
			emit(c)
		})
	}
	return index
}

// Open implements core.Op.
func (r *RepeatEach) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, r.Index(s), at)
	}
	var done int64
	if err := at.Read(&done); err != nil || done >= r.N {
		return nil, core.ErrPosition
	}
	s.BatchRows = 0
	input, err := s.ReadInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	return ops.Produce(func(emit core.Emit) error {
		head, first, err := input.Peek()
		if err != nil {
			return err
		}
		n := r.emitCopies(s, head, first, done, input.Point(), emit)
		if whole := (done + n) / r.N; whole > 0 {
			input.Advance(int(whole))
		}
		done = (done + n) % r.N
		return nil
	}, input.Close), nil
}

// emitCopies emits the next few copies of head's elements, and returns how many. done copies of the element at first
// have been given already, and before is the input's position before it.
func (r *RepeatEach) emitCopies(s *core.Scope, head *core.Chunk, first int, done int64, before core.Point, emit core.Emit) int64 {
	after := head.Mark.From(first)
	mark := func(i int) *core.Position {
		given := done + int64(i) + 1
		if given < r.N {
			return core.At(before.Position(), given)
		}
		return core.At(after(int(given/r.N)-1), given%r.N)
	}
	rowBytes := head.Size() / head.Len()
	if head.Whole() || rowBytes >= core.LargeElement {
		shared := head.Slice(first, first+1)
		shared.Mark = mark
		r.rekey(s, shared, []int64{done})
		emit(shared)
		return 1
	}
	n := min(int64(head.Len()-first)*r.N-done, int64(ops.RowsToCopy(rowBytes, ops.FetchBytes, 0)))
	places, picks := ops.Consecutive(done, int(n)), make([]column.Pick, n)
	for i, place := range places {
		picks[i] = column.Pick(first + int(place/r.N))
	}
	core.Gather(s.Memory, []*core.Chunk{head}, picks, mark, func(c *core.Chunk) {
		r.rekey(s, c, places)
		places = places[c.Len():]
		emit(c)
	})
	return n
}
