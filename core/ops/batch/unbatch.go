package batch

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Unbatch splits each element along its leading dimension. Its position is its input's before the
// element being split, and the count of that element's members so far.
type Unbatch struct{}

// Traits implements core.Op.
func (*Unbatch) Traits() traits.Set {
	return traits.Set{Flow: traits.Unbatch, Split: traits.SplitBefore}
}

// Describe implements core.Op.
func (*Unbatch) Describe(n *core.Node) (err error) {
	if n.Element != nil {
		if n.Element, err = memberType(n.Element); err != nil {
			return err
		}
	}
	if n.Length > 0 {
		n.Length = core.UnknownLength
	}
	n.Depth = max(n.Depth-1, 0)
	return nil
}

func memberType(element *column.Type) (*column.Type, error) {
	member, err := column.UnstackedType(element)
	if err != nil {
		return nil, fmt.Errorf("%w to split. Every field must be a batch, a tensor or a list", err)
	}
	return member, nil
}

// Open implements core.Op.
func (*Unbatch) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var skip int64
	if err := at.Read(&skip); err != nil {
		return nil, err
	}
	s.BatchRows = 0
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	before := core.PointAt(at.Input(0))
	return ops.Skipping(core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		whole := memberPositions{before: before, mark: c.Mark}
		before = c.Mark.After(c.Len() - 1)
		emitFault := func(fault *core.Chunk) {
			fault.Mark = ops.WithCounts(fault.Mark, 0)
			emit(fault)
		}
		if c.Fault != nil {
			emitFault(c)
			return nil
		}
		if c.Depth == 0 {
			// Behind a function the type is known only now. It is every element's, so none is to blame.
			if _, err := memberType(c.Data.Type); err != nil {
				c.Release()
				return core.Errorf(core.PlanError, "unbatch: %s", err)
			}
		}
		return ops.Isolate(s, c, emitFault, func(part *core.Chunk, first int) error {
			return split(s, part, whole.from(first), emit)
		})
	}), skip), nil
}

// A memberPositions tells the positions among the members of a chunk's elements.
type memberPositions struct {
	before core.Point
	mark   core.Mark
}

func (p memberPositions) from(element int) memberPositions {
	if element == 0 {
		return p
	}
	return memberPositions{p.mark.After(element - 1), p.mark.From(element)}
}

// over returns the members' mark, where element i has counts[i] of them.
func (p memberPositions) over(counts []int) core.Mark {
	return func(member int) *core.Position {
		element := 0
		for ; member >= counts[element]; element++ {
			member -= counts[element]
		}
		if member == counts[element]-1 {
			return core.At(p.mark(element), 0)
		}
		return core.At(p.from(element).before.Position(), int64(member)+1)
	}
}

func split(s *core.Scope, c *core.Chunk, positions memberPositions, emit core.Emit) error {
	if c.Depth > 0 {
		return splitBatch(s, c, positions.over([]int{c.Data.Len}), emit)
	}
	members, counts, err := column.Unstack(s.Memory, &c.Data)
	if err != nil || members.Len == 0 {
		members.Release()
		return err
	}
	out := &core.Chunk{Data: members, Mark: positions.over(counts)}
	var tags []core.Tag
	out.Tags, tags = core.MakeTags(s.Memory, members.Len)
	for element, parent := range c.Examples() {
		for i := range counts[element] {
			tags[i] = parent.Derived(uint64(i))
		}
		tags = tags[counts[element]:]
	}
	emit(out)
	return nil
}

func splitBatch(s *core.Scope, c *core.Chunk, mark core.Mark, emit core.Emit) error {
	if c.Depth == 1 && c.Data.Len > 0 {
		emit(&core.Chunk{Data: c.Data.Retain(), Tags: c.Tags.Retain(), Mark: mark})
		return nil
	}
	for i := range c.Data.Len {
		row := c.Data.Slice(i, i+1)
		members, _, err := column.Unstack(s.Memory, &row)
		row.Release()
		if err != nil {
			return err
		}
		each := c.Tags.Len / c.Data.Len
		out := &core.Chunk{Data: members, Tags: c.Tags.Slice(i*each, (i+1)*each), Depth: c.Depth - 1, Mark: mark.From(i)}
		if out.Lead = c.Lead.Derived(uint64(i)); each > 0 {
			out.Lead = out.Examples()[0].Derived(0)
		}
		emit(out)
	}
	return nil
}
