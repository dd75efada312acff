package ops

import (
	"slices"

	"headrace/core"
	"headrace/core/expr"
)

// Passing a chunk to the next stage costs time for each column, so a long chain of with_columns would cost
// steps × columns. From this many steps, the last runs them all. Fewer keep their own times in the statistics.
const leastMerged = 8

// setsColumns returns the expressions of a with_columns that leaves its parallelism to the tuner, or nil.
func setsColumns(n *core.Node) *expr.Tree {
	m, ok := n.Op.(*Map)
	if !ok || m.Expressions == nil || !m.Expressions.SetsColumns() || m.ParallelCalls != nil && !tuned(m.ParallelCalls) {
		return nil
	}
	return m.Expressions
}

// openExpressions opens a map of expressions, as one stage with the chain of with_columns that it ends.
func (m *Map) openExpressions(s *core.Scope, at *core.Position) (core.Stream, error) {
	var steps []*core.Node
	var trees []*expr.Tree
	input := s.Node.Inputs[0]
	for merging := s.Optimize && setsColumns(s.Node) != nil; merging && setsColumns(input) != nil && !input.Draws(); {
		steps, trees, input = append(steps, input), append(trees, setsColumns(input)), input.Inputs[0]
	}
	if len(steps)+1 < leastMerged {
		return mapExpressions(s, at, m.Expressions, m.ParallelCalls)
	}
	slices.Reverse(trees)
	merged := s.Node.Rewritten(m, s.Node.Element, input)
	stream, err := mapExpressions(s.Within(merged), at, m.Expressions.After(trees), m.ParallelCalls)
	if err != nil {
		merged.Release()
		return nil, err
	}
	return core.OnClose(s.CountFor(steps, stream), merged.Release), nil
}
