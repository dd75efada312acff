package batch

import (
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Sizes is Batch with several sizes, which it takes in turn. Its position is the place of the next size, and Batch's.
type Sizes struct {
	Sizes         []int `json:"sizes" plan:"required"`
	DropRemainder bool  `json:"drop_remainder"`
}

// Traits implements core.Op.
func (*Sizes) Traits() traits.Set { return traits.Set{Flow: traits.Regroup, Split: traits.SplitBefore} }

// Describe implements core.Op.
func (b *Sizes) Describe(n *core.Node) error {
	if len(b.Sizes) == 0 || slices.Min(b.Sizes) < 1 || slices.Max(b.Sizes) > math.MaxInt32 {
		return fmt.Errorf("the sizes are %v; there must be some, each from 1 to 2^31 - 1", b.Sizes)
	}
	if n.Element != nil {
		n.Element = column.StackedType(n.Element)
	}
	if n.Depth++; n.Length > 0 {
		n.Length = core.UnknownLength
	}
	n.Identify("%v, drop_remainder=%t", b.Sizes, b.DropRemainder)
	return nil
}

// Open implements core.Op.
func (b *Sizes) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var turn int64
	if err := at.Read(&turn); err != nil || turn >= int64(len(b.Sizes)) {
		return nil, core.ErrPosition
	}
	current := &Batch{Size: b.Sizes[turn], DropRemainder: b.DropRemainder}
	batches, err := current.Open(s, at.Input(0))
	if err != nil {
		return nil, err
	}
	return core.Each(batches, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault == nil {
			turn = (turn + 1) % int64(len(b.Sizes))
			current.Size = b.Sizes[turn]
		}
		c.Mark = ops.WithCounts(c.Mark, turn)
		emit(c)
		return nil
	}), nil
}
