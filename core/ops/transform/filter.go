package transform

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Filter keeps the elements for which a function or an expression is true. Its position is its input's.
type Filter struct{ Predicate }

// Traits implements core.Op.
func (f *Filter) Traits() traits.Set {
	return traits.Set{Flow: traits.Subset, Split: traits.SplitBefore, Code: f.Code()}
}

// Describe implements core.Op.
func (f *Filter) Describe(n *core.Node) error {
	n.Length = core.UnknownLength
	return f.Check(n)
}

// Open implements core.Op.
func (f *Filter) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return f.Test(s, at, func(c *core.Chunk, verdicts Verdicts, emit core.Emit) error {
		var kept []column.Pick
		for i := range c.Len() {
			if verdicts.Holds(i) {
				kept = append(kept, column.Pick(i))
			}
		}
		ops.EmitKept(s, c, kept, emit)
		return nil
	})
}
