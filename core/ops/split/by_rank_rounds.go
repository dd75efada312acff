package split

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// roundRobinSplit deals a stream among the ranks. An element is kept back until every rank has one, since an
// even split leaves out a round that is not whole, and since only then do their positions agree.
type roundRobinSplit struct {
	core.RankShare
	scope *core.Scope
	input *core.Cursor
	seen  int64       // Elements of this round.
	held  *core.Chunk // The rank's own among them.
}

func openRounds(s *core.Scope, share core.RankShare, at *core.Position) (core.Stream, error) {
	s.Sharding = true
	input, err := s.ReadInput(at)
	if err != nil {
		return nil, err
	}
	r := &roundRobinSplit{RankShare: share, scope: s, input: input}
	return ops.EndTogether(s, ops.Produce(r.deal, r.close), input.Point), nil
}

func (r *roundRobinSplit) deal(emit core.Emit) error {
	head, first, err := r.input.Peek()
	if err != nil {
		if errors.Is(err, io.EOF) && !r.Even && r.held != nil {
			r.release(emit)
		}
		return err
	}
	inHand := int64(head.Len() - first)
	if whole := inHand / r.World; r.seen == 0 && whole > 0 {
		kept, mark, world := make([]column.Pick, whole), head.Mark, int(r.World)
		for i := range kept {
			kept[i] = column.Pick(first + i*world + int(r.Rank))
		}
		afterRound := func(i int) *core.Position { return mark(first + (i+1)*world - 1) }
		if len(kept) == head.Len() {
			emit(head.Retain())
		} else {
			core.Gather(r.scope.Memory, []*core.Chunk{head}, kept, afterRound, emit)
		}
		r.input.Advance(len(kept) * world)
		return nil
	}
	n := min(inHand, r.World-r.seen)
	if own := r.Rank - r.seen; own >= 0 && own < n {
		r.held = head.Slice(first+int(own), first+int(own)+1)
	}
	r.input.Advance(int(n))
	if r.seen += n; r.seen == r.World {
		r.release(emit)
	}
	return nil
}

func (r *roundRobinSplit) release(emit core.Emit) {
	after := r.input.Point()
	r.held.Mark = func(int) *core.Position { return after.Position() }
	emit(r.held)
	r.held, r.seen = nil, 0
}

func (r *roundRobinSplit) close() {
	r.input.Close()
	if r.held != nil {
		r.held.Release()
	}
}
