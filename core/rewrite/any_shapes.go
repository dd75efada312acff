package rewrite

import "headrace/core"

// A Stacker is a step that demands members of one shape in its batches, unless it is told not to.
type Stacker interface {
	// WithAnyShapes returns a copy that takes members of any shape.
	WithAnyShapes() core.Op
}

// WithAnyShapes returns a dataset that is n, but whose last batch step takes members of any shape. It
// returns nil if there is none, or if a later step looks into the batches.
func WithAnyShapes(n *core.Node) *core.Node {
	if stacker, ok := n.Op.(Stacker); ok {
		return n.Rewritten(stacker.WithAnyShapes(), n.Element, n.Inputs...)
	} else if !n.Traits.IgnoresValues || len(n.Inputs) != 1 {
		return nil
	}
	input := WithAnyShapes(n.Inputs[0])
	if input == nil {
		return nil
	}
	defer input.Release()
	return n.Rewritten(n.Op, n.Element, input)
}
