package ops

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
)

// WithUnknownDims returns t with every dimension unknown.
func WithUnknownDims(t *column.Type) *column.Type {
	return t.MapLeaves(func(leaf *column.Type) *column.Type {
		if leaf.Kind != column.Tensor {
			return leaf
		}
		return column.TensorOf(leaf.Elem, slices.Repeat([]int{column.Unknown}, len(leaf.Shape))...)
	})
}

// Rebatch consumes rows, which hold a new value for each of like's elements. The value for a batch
// stays a batch if its fields share a leading dimension, and is otherwise a plain element.
func Rebatch(s *core.Scope, like *core.Chunk, rows column.Column) *core.Chunk {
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

// Unbatched consumes c and, if it is a batch, returns it as one plain element, of the type that the
// plan gives it where that is known.
func Unbatched(s *core.Scope, c *core.Chunk, planned *column.Type) *core.Chunk {
	if c.Depth == 0 {
		return c
	}
	defer c.Release()
	out := &core.Chunk{Data: c.Rows(s.Memory), Mark: c.Mark}
	if planned != nil {
		rows := out.Data
		defer rows.Release()
		var err error
		if out.Data, err = column.Convert(s.Memory, &rows, planned); err != nil {
			return c.Failed(0, s.Blame(c.Lead.Origin, err.Error()))
		}
	}
	var tags []core.Tag
	out.Tags, tags = core.MakeTags(s.Memory, 1)
	tags[0] = c.Lead
	return out
}

// RequireUniform consumes the rows of a batch, and returns them if their tensors can be stacked.
func RequireUniform(rows column.Column, err error) (column.Column, error) {
	if err != nil {
		return rows, err
	}
	if bad := (*column.RowError)(nil); errors.As(column.CheckUniform(&rows), &bad) {
		rows.Release()
		bad.Reason += ". Give the elements one shape first, as resize() does, or use padded_batch()"
		return column.Column{}, bad
	}
	return rows, nil
}
