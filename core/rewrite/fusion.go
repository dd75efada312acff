package rewrite

import (
	"slices"

	"headrace/core"
	"headrace/core/expr"
)

// A Mapper is a step that may replace each element by the value of some expressions.
type Mapper interface {
	// MapsBy returns them, or nil if the step calls a function.
	MapsBy() *expr.Tree
}

// ExpressionsOf returns the expressions by which a step maps, or nil.
func ExpressionsOf(n *core.Node) *expr.Tree {
	if mapper, ok := n.Op.(Mapper); ok {
		return mapper.MapsBy()
	}
	return nil
}

// Passing a chunk to the next stage costs time for each column, so a long chain of with_columns would cost
// steps × columns. From this many steps, the last runs them all. Fewer keep their own times in the statistics.
const leastFused = 8

// setsColumns reports whether a step is a with_columns that only computes, and leaves its parallelism to the tuner.
func setsColumns(n *core.Node) bool {
	tree := ExpressionsOf(n)
	return tree != nil && tree.SetsColumns() && n.Traits.Calls <= 0 && n.Roots == nil && !tree.TypedByData()
}

// FuseColumns returns a step that stands in for the chain of with_columns that n ends, with the expressions
// of the whole chain and the earlier steps that it absorbs. fused is nil if the chain is short.
func FuseColumns(n *core.Node) (fused *core.Node, tree *expr.Tree, absorbed []*core.Node) {
	if !setsColumns(n) {
		return nil, nil, nil
	}
	var trees []*expr.Tree
	input := n.Inputs[0]
	for ; setsColumns(input) && !input.Draws(); input = input.Inputs[0] {
		absorbed, trees = append(absorbed, input), append(trees, ExpressionsOf(input))
	}
	if len(absorbed)+1 < leastFused {
		return nil, nil, nil
	}
	slices.Reverse(trees)
	return n.Rewritten(n.Op, n.Element, input), ExpressionsOf(n).After(trees), absorbed
}
