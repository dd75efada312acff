package combine

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// FlatMap yields all of each dataset that a function of the host's returns. It is an interleave
// with one slot, and has that position.
type FlatMap struct {
	Function  *hostfn.Function `json:"function"`
	Signature column.Declared  `json:"output_signature"`
}

func (f *FlatMap) interleave() *Interleave {
	return &Interleave{Function: f.Function, Signature: f.Signature, Cycle: 1, Block: 1}
}

// Traits implements core.Op.
func (f *FlatMap) Traits() traits.Set {
	return traits.Set{Flow: traits.Nested, Split: traits.SplitBefore, Code: f.Function.Code(traits.Datasets)}
}

// Describe implements core.Op.
func (f *FlatMap) Describe(n *core.Node) error { return f.interleave().Describe(n) }

// Open implements core.Op.
func (f *FlatMap) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return f.interleave().Open(s, at)
}
