package transform

import (
	"io"

	"headrace/core"
	"headrace/core/traits"
)

// TakeWhile keeps the elements before the first for which a function or an expression is false.
// Its position is its input's. That never lies beyond the false element, so a restore stops there too.
type TakeWhile struct{ Predicate }

// Traits implements core.Op.
func (t *TakeWhile) Traits() traits.Set {
	return traits.Set{Flow: traits.Prefix, Code: t.Code()}
}

// Describe implements core.Op.
func (t *TakeWhile) Describe(n *core.Node) error {
	n.Length = core.UnknownLength
	return t.Check(n)
}

// Open implements core.Op.
func (t *TakeWhile) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return t.Test(s, at, func(c *core.Chunk, verdicts Verdicts, emit core.Emit) error {
		kept := 0
		for kept < c.Len() && verdicts.Holds(kept) {
			kept++
		}
		if kept > 0 {
			emit(c.Slice(0, kept))
		}
		if kept < c.Len() {
			return io.EOF
		}
		return nil
	})
}
