package ops

import (
	"errors"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/core"
)

// isolate consumes c and applies step, which borrows it, emits on success, and may blame a row
// with a column.RowError. That element then fails alone, and step is applied to those around it.
// first is the place in c of the part that step is given.
func isolate(s *core.Scope, c *core.Chunk, emit core.Emit, step func(part *core.Chunk, first int) error) error {
	defer c.Release()
	var apply func(from, to int) error
	apply = func(from, to int) error {
		for from < to {
			part := c.Slice(from, to)
			err := step(part, from)
			part.Release()
			bad := (*column.RowError)(nil)
			if !errors.As(err, &bad) {
				return err
			}
			if c.Whole() {
				emit(c.Failed(0, s.Blame(originOfRow(c, bad.Row), err.Error())))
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

func originOfRow(batch *core.Chunk, example int) core.Origin {
	if examples := batch.Examples(); example < len(examples) {
		return examples[example].Origin
	}
	return batch.Lead.Origin
}

// describeResult records the declared type of a function's results, which may be nil.
func describeResult(n *core.Node, declared *column.Type) {
	n.Element = declared
	for n.Element != nil && n.Example() == nil {
		n.Depth--
	}
}

// withUnknownDims returns t with every dimension unknown.
func withUnknownDims(t *column.Type) *column.Type {
	return t.MapLeaves(func(leaf *column.Type) *column.Type {
		if leaf.Kind != column.Tensor {
			return leaf
		}
		return column.TensorOf(leaf.Elem, slices.Repeat([]int{column.Unknown}, len(leaf.Shape))...)
	})
}

// conform gives a function's results one type: the declared one, or else that of the first result.
// It runs after the results are back in order, so which one is first never depends on timing.
func conform(s *core.Scope, results core.Stream, declared *column.Type) core.Stream {
	resultType := s.ResultType()
	var want *column.Type
	cure := "Change the function or its output_signature"
	if declared == nil {
		cure = "The first result fixed the type; pass output_signature= to choose another"
		results = typingBlanks(s, results)
	}
	return core.Each(results, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault != nil {
			emit(c)
			return nil
		}
		return isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			rows := part.Rows(s.Memory)
			defer rows.Release()
			if want == nil && declared != nil {
				// Behind another function, the plan could not tell that a mask passes through this one.
				want = declared.WithMasksOf(rows.Type)
			} else if want == nil {
				want = resultType.Fix(withUnknownDims(rows.Type), func(t *column.Type) bool {
					first := rows.Slice(0, 1)
					defer first.Release()
					converted, err := column.Convert(s.Memory, &first, t)
					converted.Release()
					return err == nil
				})
			}
			converted, err := column.Convert(s.Memory, &rows, want)
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Reason += ", in the result of " + s.Node.Name + ". " + cure
				if declared == nil && strings.Contains(rows.Type.Notation(), column.JSON().Notation()) {
					bad.Reason += `, in which the dtype "json" takes any value`
				}
				return bad
			}
			emit(rebatch(s, part, converted))
			return nil
		})
	})
}

// rebatch consumes rows, which hold a new value for each of like's elements. The value for a batch
// stays a batch if its fields share a leading dimension, and is otherwise a plain element.
func rebatch(s *core.Scope, like *core.Chunk, rows column.Column) *core.Chunk {
	if like.Depth == 0 {
		return like.With(rows)
	}
	out := &core.Chunk{Data: rows, Lead: like.Lead, Mark: like.Mark}
	examples := 1
	for inner := rows.Retain(); ; out.Depth++ {
		members, _, err := column.Unstack(s.Memory, &inner)
		inner.Release()
		if inner = members; err != nil || out.Depth == like.Depth {
			inner.Release()
			break
		}
		if examples = inner.Len; out.Depth == 0 {
			out.Data.Release()
			out.Data = inner.Retain()
		}
	}
	if out.Depth > 0 && examples == like.Tags.Len {
		out.Tags = like.Tags.Retain()
		return out
	}
	var tags []core.Tag
	out.Tags, tags = core.MakeTags(s.Memory, examples)
	for i := range tags {
		tags[i] = like.Lead.Derived(uint64(i))
	}
	return out
}
