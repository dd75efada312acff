package ops

import (
	"context"

	"headrace/core"
)

// A substreamOpener opens an interleaver's substreams in order, in their turn or ahead of it.
type substreamOpener struct {
	scope  *core.Scope
	spec   InterleaveSpec
	input  *core.Cursor
	number int64 // Of the input's next element.

	// After a restore, the input is replayed from the oldest open element up to element taken.
	restored []savedSubstream
	taken    int64

	group   core.Group
	permits chan struct{} // Holds a token for each open substream. nil if none is opened ahead.
	opened  chan openedSubstream
}

type openedSubstream struct {
	*substream
	err error
}

func newSubstreamOpener(s *core.Scope, spec InterleaveSpec, input *core.Cursor, restored []savedSubstream, taken int64) *substreamOpener {
	source := &substreamOpener{scope: s, spec: spec, input: input, number: taken, restored: restored, taken: taken}
	if len(restored) > 0 {
		source.number = restored[0].number
	}
	if spec.Ahead >= 0 {
		source.permits = make(chan struct{}, spec.Cycle+spec.Ahead)
		source.opened = make(chan openedSubstream, spec.Cycle+spec.Ahead)
		source.group.Go(s.Run, source.openAhead)
	}
	return source
}

func (s *substreamOpener) openAhead() {
	for {
		select {
		case s.permits <- struct{}{}:
		case <-s.scope.Context.Done():
			return
		}
		next, err := s.open()
		if s.opened <- (openedSubstream{next, err}); err != nil {
			return
		}
	}
}

func (s *substreamOpener) open() (*substream, error) {
	saved := savedSubstream{number: max(s.number, s.taken)}
	if len(s.restored) > 0 {
		saved, s.restored = s.restored[0], s.restored[1:]
	}
	if err := s.input.Skip(saved.number - s.number); err != nil {
		return nil, err
	}
	next := &substream{number: saved.number, before: s.input.Point()}
	element, err := s.input.Take(1)
	if err != nil {
		return nil, err
	}
	s.number = saved.number + 1
	var stream core.Stream
	if element.Fault != nil {
		stream = FailedSubstream(element, saved.at)
	} else if stream, err = s.spec.Substream(element, saved.at); err != nil {
		return nil, err
	}
	next.Cursor = core.NewCursor(stream, saved.at)
	return next, nil
}

// FailedSubstream returns the substream of a failed element, which is that element alone.
func FailedSubstream(failed *core.Chunk, at *core.Position) core.Stream {
	if at != nil {
		return core.StreamOf()
	}
	failed.Mark = core.Counting(0)
	return core.StreamOf(failed)
}

func (s *substreamOpener) next() (*substream, error) {
	if s.permits == nil {
		return s.open()
	}
	select {
	case next := <-s.opened:
		return next.substream, next.err
	case <-s.scope.Context.Done():
		return nil, context.Cause(s.scope.Context)
	}
}

// finish closes a substream that has ended.
func (s *substreamOpener) finish(ended *substream) {
	ended.Close()
	if s.permits != nil {
		<-s.permits
	}
}

func (s *substreamOpener) close() {
	s.group.Wait()
	for len(s.opened) > 0 {
		if next := <-s.opened; next.err == nil {
			next.Close()
		}
	}
	s.input.Close()
}
