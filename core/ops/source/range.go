package source

import (
	"errors"
	"math"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Range yields int64 values, as Python's range does. It is read by index.
type Range struct {
	Start int64  `json:"start"`
	Stop  int64  `json:"stop" plan:"required"`
	Step  *int64 `json:"step"`
}

// Traits implements core.Op.
func (*Range) Traits() traits.Set { return traits.Set{Flow: traits.Source} }

// Describe implements core.Op.
func (r *Range) Describe(n *core.Node) error {
	step := r.step()
	if step == 0 {
		return errors.New("step is 0; it must be positive or negative")
	}
	// Unsigned, because the distance between two int64 values need not fit one.
	distance, stride := uint64(r.Stop-r.Start), uint64(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	var length uint64
	if r.Start != r.Stop && (r.Start < r.Stop) == (step > 0) {
		length = (distance-1)/stride + 1
	}
	if length > math.MaxInt64 {
		return errors.New("it would have more than 2^63 - 1 elements")
	}
	n.Element, n.Length, n.Indexed = column.Scalar(column.Int64), int64(length), true
	n.Identify("%d, %d, %d", r.Start, r.Stop, step)
	return nil
}

func (r *Range) step() int64 {
	if r.Step == nil {
		return 1
	}
	return *r.Step
}

// Index implements core.Indexer.
func (r *Range) Index(s *core.Scope) core.Index {
	return core.Index{Table: ops.Numbers(s, r.Start, r.step()), Len: s.Node.Length}
}

// Open implements core.Op.
func (r *Range) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, r.Index(s), at)
}
