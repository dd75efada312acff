package batch

import (
	"errors"
	"fmt"
	"io"
	"math"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/state"
	"headrace/core/traits"
	"headrace/core/tune"
)

// Batch groups consecutive elements. It fills from good elements, and passes a failed one on as
// soon as it comes. Its position is its input's at the start of the batch being filled, and the
// count of failed elements passed on since then.
type Batch struct {
	Size          int  `json:"n" plan:"required"`
	DropRemainder bool `json:"drop_remainder"`

	anyShapes bool // The batches go to Collate, which takes their members apart again.
}

// Traits implements core.Op.
func (b *Batch) Traits() traits.Set {
	return traits.Set{Flow: traits.Batch, Size: int64(b.Size), Ranks: traits.PositionsAlike, Split: traits.SplitBefore, IgnoresValues: true}
}

// Describe implements core.Op.
func (b *Batch) Describe(n *core.Node) error {
	if b.Size < 1 || b.Size > math.MaxInt32 {
		return fmt.Errorf("n is %d; it must be from 1 to 2^31 - 1", b.Size)
	}
	size := column.Unknown
	if b.DropRemainder {
		size = b.Size
	}
	if n.Element != nil {
		n.Element = n.Element.MapLeaves(func(t *column.Type) *column.Type { return column.TensorOf(t, size) })
	}
	if length := n.Length; length > 0 {
		if n.Length /= int64(b.Size); !b.DropRemainder && length%int64(b.Size) != 0 {
			n.Length++
		}
	}
	n.Depth++
	n.IdentifyAdjustable(state.BatchSize, "", b.Size, fmt.Sprintf(", drop_remainder=%t", b.DropRemainder))
	return nil
}

// WithAnyShapes implements rewrite.Stacker.
func (b *Batch) WithAnyShapes() core.Op {
	loose := *b
	loose.anyShapes = true
	return &loose
}

// Open implements core.Op.
func (b *Batch) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	if s.JoinsUnequalLanes() {
		whole := *b
		b, whole.DropRemainder = &whole, true
	}
	stream := &batchStream{Batch: b, scope: s, start: core.PointAt(at.Input(0)), held: s.Reserve()}
	if err = at.Read(&stream.replayed); err != nil {
		return nil, err
	}
	s.BatchRows = b.Size
	stream.input, err = s.ReadInput(at.Input(0))
	return stream, err
}

type batchStream struct {
	*Batch
	scope *core.Scope
	input *core.Cursor
	held  admission.Reservation

	start            core.Point
	parts            []*core.Chunk
	filled           int
	faults, replayed int64 // Failed elements since start, and how many of them came before the restore.
}

func (b *batchStream) Next() (*core.Chunk, error) {
	for b.filled < b.Size {
		c, err := b.input.Take(b.Size - b.filled)
		switch {
		case errors.Is(err, io.EOF) && b.filled > 0 && !b.DropRemainder:
			return b.finish(), nil
		case err != nil:
			return nil, err
		case c.Fault == nil:
			c.Mark = nil // That of a mixture is as large as the mixture is wide.
			b.parts, b.filled = append(b.parts, c), b.filled+c.Len()
			if !b.held.Grow(c.Size()) || len(b.parts) > 1 && !b.held.CanCopy() {
				return nil, core.Errorf(core.MemoryError, "%s: one batch passed the memory limit of %s at %d elements. "+
					"Use a batch of %d or fewer, or raise memory_limit.",
					b.scope.Node.Name, tune.FormatBytes(b.scope.MemoryLimit), b.filled, b.held.Fits(int64(b.filled)))
			}
		case b.filled == 0:
			if b.start = b.input.Point(); b.replayed == 0 {
				return b.marked(c), nil
			}
			b.replayed--
		default:
			if b.faults++; b.faults > b.replayed {
				return b.marked(c), nil
			}
		}
	}
	return b.finish(), nil
}

func (b *batchStream) marked(c *core.Chunk) *core.Chunk {
	start, faults := b.start, max(b.faults, b.replayed)
	c.Mark = func(int) *core.Position { return core.At(start.Position(), faults) }
	return c
}

func (b *batchStream) finish() *core.Chunk {
	batch := join(b.scope, b.parts, b.anyShapes)
	core.ReleaseAll(b.parts)
	b.held.Clear()
	b.replayed = max(b.replayed-b.faults, 0) // Some are left if the state was saved with larger batches.
	b.start, b.parts, b.filled, b.faults = b.input.Point(), nil, 0, 0
	return b.marked(batch)
}

func (b *batchStream) Close() {
	b.input.Close()
	b.held.Clear()
	core.ReleaseAll(b.parts)
}

// join returns the batch of all the elements of parts, or a failed element if they do not stack.
func join(s *core.Scope, parts []*core.Chunk, anyShapes bool) *core.Chunk {
	out := &core.Chunk{Lead: parts[0].Tag(0).Derived(0), Depth: parts[0].Depth + 1}
	for _, part := range parts {
		if part.Depth != parts[0].Depth {
			out.Depth = 1
		}
	}
	rows, tags := make([]*column.Column, len(parts)), make([]*column.Column, len(parts))
	for i, part := range parts {
		rows[i], tags[i] = &part.Data, &part.Tags
		if part.Depth == 0 {
			continue
		}
		stacked := part.Rows(s.Memory)
		defer stacked.Release()
		if rows[i] = &stacked; out.Depth == 1 {
			lead, only := core.MakeTags(s.Memory, 1)
			defer lead.Release()
			only[0], tags[i] = part.Lead, &lead
		}
	}
	common := rows[0].Type
	for _, other := range rows {
		common = common.WithMasksOf(other.Type)
	}
	for i, part := range parts {
		if rows[i].Type == common {
			continue
		}
		converted, err := column.Convert(s.Memory, rows[i], common)
		if err != nil {
			return &core.Chunk{Lead: out.Lead, Fault: s.Blame(part.Tag(0).Origin, err.Error()+" in its batch")}
		}
		defer converted.Release()
		rows[i] = &converted
	}

	out.Tags = core.JoinTags(s.Memory, tags, nil)
	if anyShapes {
		out.Data = column.Concat(s.Memory, rows)
		return out
	}
	data, err := ops.RequireUniform(column.Concat(s.Memory, rows), nil)
	if bad := (*column.RowError)(nil); errors.As(err, &bad) {
		defer out.Release()
		if out.Depth > 1 {
			return out.Failed(0, s.Blame(parts[bad.Row].Lead.Origin, err.Error()))
		}
		return out.Failed(0, s.Blame(ops.OriginOfRow(out, bad.Row), err.Error()))
	}
	out.Data = data
	return out
}
