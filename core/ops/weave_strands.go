package ops

import (
	"context"

	"headrace/core"
)

// A strandSource opens a weave's strands in order, in their turn or ahead of it.
type strandSource struct {
	scope  *core.Scope
	spec   weaveSpec
	input  *core.Cursor
	number int64 // Of the input's next element.

	// After a restore, the input is replayed from the oldest open element up to element taken.
	restored []savedStrand
	taken    int64

	group   core.Group
	permits chan struct{} // Holds a token for each open strand. nil if none is opened ahead.
	opened  chan openedStrand
}

type openedStrand struct {
	*strand
	err error
}

func newStrandSource(s *core.Scope, spec weaveSpec, input *core.Cursor, restored []savedStrand, taken int64) *strandSource {
	source := &strandSource{scope: s, spec: spec, input: input, number: taken, restored: restored, taken: taken}
	if len(restored) > 0 {
		source.number = restored[0].number
	}
	if spec.ahead >= 0 {
		source.permits = make(chan struct{}, spec.cycle+spec.ahead)
		source.opened = make(chan openedStrand, spec.cycle+spec.ahead)
		source.group.Go(s.Run, source.openAhead)
	}
	return source
}

func (s *strandSource) openAhead() {
	for {
		select {
		case s.permits <- struct{}{}:
		case <-s.scope.Context.Done():
			return
		}
		next, err := s.open()
		if s.opened <- (openedStrand{next, err}); err != nil {
			return
		}
	}
}

func (s *strandSource) open() (*strand, error) {
	saved := savedStrand{number: max(s.number, s.taken)}
	if len(s.restored) > 0 {
		saved, s.restored = s.restored[0], s.restored[1:]
	}
	if err := s.input.Skip(saved.number - s.number); err != nil {
		return nil, err
	}
	next := &strand{number: saved.number, before: s.input.Point()}
	element, err := s.input.Take(1)
	if err != nil {
		return nil, err
	}
	s.number = saved.number + 1
	var stream core.Stream
	if element.Fault != nil {
		stream = failedStrand(element, saved.at)
	} else if stream, err = s.spec.strand(element, saved.at); err != nil {
		return nil, err
	}
	next.Cursor = core.NewCursor(stream, saved.at)
	return next, nil
}

// failedStrand returns the strand of a failed element, which is that element alone.
func failedStrand(failed *core.Chunk, at *core.Position) core.Stream {
	if at != nil {
		return core.Listed()
	}
	failed.Mark = core.Counting(0)
	return core.Listed(failed)
}

func (s *strandSource) next() (*strand, error) {
	if s.permits == nil {
		return s.open()
	}
	select {
	case next := <-s.opened:
		return next.strand, next.err
	case <-s.scope.Context.Done():
		return nil, context.Cause(s.scope.Context)
	}
}

// finish closes a strand that has ended.
func (s *strandSource) finish(ended *strand) {
	ended.Close()
	if s.permits != nil {
		<-s.permits
	}
}

func (s *strandSource) close() {
	s.group.Wait()
	for len(s.opened) > 0 {
		if next := <-s.opened; next.err == nil {
			next.Close()
		}
	}
	s.input.Close()
}
