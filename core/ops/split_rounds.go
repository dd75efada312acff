package ops

import (
	"errors"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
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
	return endTogether(s, &producer{produce: r.deal, close: r.close}, input.Point), nil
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

// endTogether makes the position after a rank's short last batch the end for all ranks, because the
// same step of a rank with an element more has that element in its batch. A batch is known to be
// short only when the stream has ended, so no state can see the mark change.
func endTogether(s *core.Scope, own core.Stream, end func() core.Point) core.Stream {
	if plan := &s.Ranks; plan.Uneven && plan.PerRank == "" && plan.Batch > 1 {
		return &endingStream{Stream: own, batch: plan.Batch, end: end}
	}
	return own
}

type endingStream struct {
	core.Stream
	batch, good int64
	end         func() core.Point
	latest      *atomic.Pointer[core.Point] // Replaces the mark of the latest element, once it is set.
}

func (e *endingStream) Next() (*core.Chunk, error) {
	c, err := e.Stream.Next()
	if err != nil {
		if errors.Is(err, io.EOF) && e.good%e.batch != 0 {
			end := e.end()
			e.latest.Store(&end)
		}
		return nil, err
	}
	mark, last, replaced := c.Mark, c.Len()-1, new(atomic.Pointer[core.Point])
	if e.latest = replaced; c.Fault == nil {
		e.good += int64(c.Len())
	}
	c.Mark = func(i int) *core.Position {
		if end := replaced.Load(); end != nil && i == last {
			return end.Position()
		}
		return mark(i)
	}
	return c, nil
}
