package core

import (
	"context"
	"time"

	"headrace/core/traits"
	"headrace/core/tune"
)

// OpenInput opens the step's first input.
func (s *Scope) OpenInput(at *Position) (Stream, error) { return s.Open(s.Node.Inputs[0], at) }

// ReadInput opens the step's first input under a cursor.
func (s *Scope) ReadInput(at *Position) (*Cursor, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	return NewCursor(input, at), nil
}

// OpenInner opens a dataset that a function returned. Its random steps are numbered afresh.
func (s *Scope) OpenInner(n *Node, at *Position) (Stream, error) {
	inner := *s
	inner.Inner, inner.ordinals, inner.lane = true, nil, nil
	return inner.Open(n, at)
}

// Open opens a dataset that feeds s's step, with its own cancellation and statistics.
func (s *Scope) Open(n *Node, at *Position) (Stream, error) {
	if n.Ranks.Lanes.Apart && s.lane == nil {
		return s.openLanes(n, at)
	}
	var counted []*tune.Stage
	stage := s.Stage
	if !s.Inner {
		// Steps that act on row numbers are one stage with their source, which does the work.
		for step := n; ; step = step.Inputs[0] {
			stage = s.stages[step]
			counted = append(counted, stage)
			if !step.Indexed || len(step.Inputs) != 1 {
				break
			}
		}
		// Such a step has already counted them, if it opens its input rather than its index.
		if s.Node != nil && s.Node.Indexed && len(s.Node.Inputs) == 1 {
			counted = nil
		}
	}
	stream, err := s.Branch(func(child *Scope) (Stream, error) {
		child.Node, child.Stage, child.BatchFeed = n, stage, s.inputBatchFeed()
		if child.ordinals == nil {
			child.ordinals = numberRandomSteps(n)
		}
		return n.Op.Open(child, at)
	})
	if err != nil {
		return nil, err
	}
	if s.chunkRows > 0 {
		stream = &cutStream{NewCursor(stream, at), s.chunkRows}
	}
	return &measuredStream{stream, stage, s.Stage, counted}, nil
}

// inputBatchFeed returns nil unless the step batches its input's elements, or passes most of them on to one that does.
func (s *Scope) inputBatchFeed() *BatchFeed {
	switch {
	case s.Node == nil || !s.Node.Traits.IgnoresValues || s.Node.Traits.Shards > 1:
		return nil
	case s.Node.Traits.Flow == traits.Batch:
		return new(BatchFeed)
	}
	return s.BatchFeed
}

// Branch opens a stream in a copy of s whose context ends as soon as that stream is closed.
func (s *Scope) Branch(open func(*Scope) (Stream, error)) (Stream, error) {
	child := *s
	var cancel context.CancelCauseFunc
	child.Context, cancel = context.WithCancelCause(s.Context)
	stream, err := open(&child)
	if err != nil {
		cancel(ErrClosed)
		return nil, err
	}
	return &branchStream{stream, child.Context, cancel}, nil
}

type branchStream struct {
	input   Stream
	context context.Context
	cancel  context.CancelCauseFunc
}

func (s *branchStream) Next() (*Chunk, error) {
	select {
	case <-s.context.Done():
		return nil, context.Cause(s.context)
	default:
		return s.input.Next()
	}
}

func (s *branchStream) Close() {
	s.cancel(ErrClosed)
	s.input.Close()
}

// measuredStream moves the time of each call from the caller's stage to its own.
type measuredStream struct {
	Stream
	stage, caller *tune.Stage
	counted       []*tune.Stage
}

func (s *measuredStream) Next() (*Chunk, error) {
	start := tune.Now()
	c, err := s.Stream.Next()
	if s.stage != s.caller {
		spent := time.Since(start)
		s.stage.Worked(start, spent)
		s.caller.Waited(start, spent)
	}
	if err == nil && len(s.counted) > 0 {
		bytes := max(c.Size()-c.Tags.Len*TagBytes, 0)
		for _, stage := range s.counted {
			stage.AddElements(c.Len())
			stage.AddBytes(bytes)
		}
	}
	return c, err
}

type cutStream struct {
	*Cursor
	rows int
}

func (s *cutStream) Next() (*Chunk, error) { return s.Take(s.rows) }
