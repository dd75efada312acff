package ops

import (
	"errors"
	"io"
	"sync/atomic"

	"headrace/core"
)

// MarkDealt marks a rank's elements with the count that all ranks have been dealt, of a total.
func MarkDealt(s *core.Scope, own core.Stream, share core.RankShare, dealt, total int64) core.Stream {
	at := func(count int64) *core.Position { return &core.Position{Counts: []int64{count}} }
	marked := core.Each(own, func(c *core.Chunk, emit core.Emit) error {
		before := dealt
		c.Mark = func(i int) *core.Position { return at(before + min((int64(i)+1)*share.World, total-before)) }
		dealt += min(int64(c.Len())*share.World, total-dealt)
		emit(c)
		return nil
	})
	return EndTogether(s, marked, func() core.Point { return core.PointAt(at(total)) })
}

// ErrLost holds the place of a record that one failure has taken with it, where a position is a count.
var ErrLost = core.Errorf(core.DataError, "the record is lost")

// WithoutLost returns a stream without such records, once they have been counted. No consumer sees them.
func WithoutLost(input core.Stream) core.Stream {
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault != ErrLost {
			emit(c)
		}
		return nil
	})
}

// EndTogether makes the position after a rank's short last batch the end for all ranks, because the
// same step of a rank with an element more has that element in its batch. A batch is known to be
// short only when the stream has ended, so no state can see the mark change.
func EndTogether(s *core.Scope, own core.Stream, end func() core.Point) core.Stream {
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
