package read

import (
	"fmt"

	"headrace/core"
	"headrace/core/traits"
)

// WithLength is its input with a length that the host has counted. The host builds the later steps on it
// again, only to learn their lengths. Nothing vouches for N, so it cannot be run.
type WithLength struct {
	N int64 `json:"n" plan:"required"`
}

// Traits implements core.Op.
func (*WithLength) Traits() traits.Set { return traits.Set{Flow: traits.PassThrough} }

// Describe implements core.Op.
func (w *WithLength) Describe(n *core.Node) error {
	if n.Length = w.N; w.N < 0 {
		return fmt.Errorf("n is %d; it must be 0 or more", w.N)
	}
	return nil
}

// Open implements core.Op.
func (*WithLength) Open(*core.Scope, *core.Position) (core.Stream, error) {
	return nil, core.Errorf(core.PlanError, "with_length is only for describing a dataset. Leave it out of a plan that is run.")
}
