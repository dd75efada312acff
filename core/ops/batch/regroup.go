package batch

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// This file holds what the steps that regroup sequences share: pack and the padded batches.

// A checkpoint is the position of such a step: its input's at the latest point from which the step
// can begin again, a count that is the step's own, and the count of outputs since that point.
type checkpoint struct {
	start         core.Point
	within, given int64
}

func (c checkpoint) position() *core.Position { return core.At(c.start.Position(), c.within, c.given) }

// A replay keeps a step's checkpoint, and tells which outputs a restore has to make again in vain.
type replay struct {
	checkpoint
	stale int64

	// inOrder says that each group is given as soon as it is full, so only failed elements follow a checkpoint.
	// A group can then come before the last stale one only if the pipeline has changed, and is new.
	inOrder bool
}

func replayFrom(at *core.Position) (r replay, err error) {
	r.start = core.PointAt(at.Input(0))
	return r, at.Read(&r.within, &r.stale)
}

// give counts an output, and reports whether the consumer is yet to see it.
func (r *replay) give(failed bool) bool {
	if r.inOrder && !failed {
		return true
	}
	r.given++
	r.stale--
	return r.stale < 0
}

// reached returns the checkpoint after the latest output.
func (r *replay) reached() checkpoint {
	c := r.checkpoint
	c.given += max(r.stale, 0)
	return c
}

// settle records that the step can begin again at a point.
func (r *replay) settle(at core.Point, within int64) {
	r.checkpoint = checkpoint{start: at, within: within}
}

// ending returns the error with which the step ends, given its input's.
func (r *replay) ending(err error) error {
	if errors.Is(err, io.EOF) && r.stale > 0 {
		return core.ErrPosition
	}
	return err
}

// perType returns build with a memory of its latest result. Its errors are the plan's, which could
// not be found sooner because a function gives the elements their type.
func perType[T any](s *core.Scope, build func(*column.Type) (T, error)) func(*column.Type) (T, error) {
	var known *column.Type
	var built T
	return func(t *column.Type) (_ T, err error) {
		if t != known {
			if built, err = build(t); err != nil {
				return built, core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
			}
			known = t
		}
		return built, nil
	}
}

// screened returns input with each batch as one plain element, and each chunk replaced by what
// accept gives for its rows. An element that accept blames with a column.RowError fails alone.
func screened(s *core.Scope, input core.Stream, accept func(*column.Column) (column.Column, error)) core.Stream {
	return core.Each(input, func(c *core.Chunk, emit core.Emit) (err error) {
		if c.Fault != nil || c.Views != nil {
			emit(c)
			return nil
		}
		if c.Depth > 0 {
			if c, err = asPlainElement(s, c); err != nil {
				return err
			}
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			accepted, err := accept(&part.Data)
			if err == nil {
				emit(part.With(accepted))
			}
			return err
		})
	})
}

// asPlainElement consumes a batch. The result has the plan's type, which may know the batch's size.
func asPlainElement(s *core.Scope, batch *core.Chunk) (_ *core.Chunk, err error) {
	defer batch.Release()
	out := &core.Chunk{Data: batch.Rows(s.Memory), Mark: batch.Mark}
	if planned := s.Node.Inputs[0].Element; planned != nil {
		stacked := out.Data
		defer stacked.Release()
		if out.Data, err = column.Convert(s.Memory, &stacked, planned); err != nil {
			return nil, core.Errorf(core.InternalError, "%s: a batch is not of the plan's type: %s", s.Node.Name, err)
		}
	}
	var tags []core.Tag
	out.Tags, tags = core.MakeTags(s.Memory, 1)
	tags[0] = batch.Lead
	return out, nil
}

// regroupBytes is about how much one job writes.
const regroupBytes = 256 << 10
