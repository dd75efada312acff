package ops

import (
	"cmp"
	"errors"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// Isolate consumes c and applies step, which borrows it, emits on success, and may blame a row
// with a column.RowError. That element then fails alone, and step is applied to those around it.
// first is the place in c of the part that step is given.
func Isolate(s *core.Scope, c *core.Chunk, emit core.Emit, step func(part *core.Chunk, first int) error) error {
	defer c.Release()
	var apply func(from, to int) error
	apply = func(from, to int) error {
		for from < to {
			part := c.Slice(from, to)
			err := step(part, from)
			part.Release()
			if ending := (*EndingRow)(nil); errors.As(err, &ending) {
				if c.Whole() {
					return ending.at(s, OriginOfRow(c, ending.Row))
				}
				return cmp.Or(apply(from, from+ending.Row), ending.at(s, c.Tag(from+ending.Row).Origin))
			}
			bad := (*column.RowError)(nil)
			if !errors.As(err, &bad) {
				return err
			}
			if c.Whole() {
				emit(c.Failed(0, s.Blame(OriginOfRow(c, bad.Row), err.Error())))
				return nil
			}
			failed := from + bad.Row
			fault := s.Blame(c.Tag(failed).Origin, err.Error())
			if err := apply(from, failed); err != nil {
				return err
			}
			emit(c.Failed(failed, fault))
			from = failed + 1
		}
		return nil
	}
	return apply(0, c.Len())
}

// An EndingRow is a row that shows a mistake in the plan. Isolate passes on the elements before it, and then ends the run.
type EndingRow struct {
	Row   int
	Cause string
}

func (e *EndingRow) Error() string { return e.Cause }

func (e *EndingRow) at(s *core.Scope, origin core.Origin) error {
	return core.Errorf(core.PlanError, "%s", s.Blame(origin, e.Cause).Message)
}

// OriginOfRow returns the origin of one of a batch's examples, or else the batch's.
func OriginOfRow(batch *core.Chunk, example int) core.Origin {
	if examples := batch.Examples(); example < len(examples) {
		return examples[example].Origin
	}
	return batch.Lead.Origin
}

// IsolateWithin is isolate for a step that claims its memory from the account that it is given. If the
// elements are far larger than those that sized the job, it takes them one at a time. flush must then pass
// on the output so far, so that each element can wait for the consumer to make room.
func IsolateWithin(s *core.Scope, memory *core.JobMemory, c *core.Chunk, flush func(), fail core.Emit,
	step func(a *mem.Account, part *core.Chunk, first int) error,
) error {
	if memory == nil {
		return Isolate(s, c, fail, func(part *core.Chunk, first int) error { return step(s.Memory, part, first) })
	}
	account := s.Memory.Sub(memory)
	var attempt func(part *core.Chunk, first int) error
	attempt = func(part *core.Chunk, first int) error {
		memory.Begin(part.Len() > 1)
		err := step(account, part, first)
		if !errors.Is(memory.Err(), core.ErrDivide) {
			return cmp.Or(memory.Err(), err)
		}
		for row := range part.Len() {
			flush()
			memory.Yield()
			one := part.Slice(row, row+1)
			if err := Isolate(s, one, fail, func(one *core.Chunk, _ int) error { return attempt(one, first+row) }); err != nil {
				return err
			}
		}
		return nil
	}
	return Isolate(s, c, fail, attempt)
}
