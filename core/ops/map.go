package ops

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/expr"
)

// Map changes each element, by a function of the host's or by expressions.
// Its position is its input's.
type Map struct {
	Function      *Function       `json:"function"`
	Expressions   *expr.Tree      `json:"expressions"`
	Signature     column.Declared `json:"output_signature"`
	ParallelCalls *int            `json:"num_parallel_calls"`
}

// Describe implements core.Op.
func (m *Map) Describe(n *core.Node) (err error) {
	if err := checkTunable("num_parallel_calls", m.ParallelCalls); err != nil {
		return err
	}
	if m.Expressions == nil {
		describeResult(n, m.Signature.Type)
		return m.Function.describe(n)
	}
	if m.Function != nil || m.Signature.Type != nil {
		return errors.New("expressions take no function and no output_signature; use cast() to choose a type")
	}
	example, err := describeExpressions(n, m.Expressions)
	if example != nil {
		n.Element = batchedLike(n, example)
	}
	return err
}

// batchedLike returns example beneath the batch dimensions of n's input.
func batchedLike(n *core.Node, example *column.Type) *column.Type {
	leaf := n.Element
	for leaf.Kind == column.Struct && len(leaf.Fields) > 0 {
		leaf = leaf.Fields[0].Type
	}
	dims := leaf.Shape[:min(n.Depth, len(leaf.Shape))]
	return example.MapLeaves(func(t *column.Type) *column.Type { return column.TensorOf(t, dims...) })
}

// Open implements core.Op.
func (m *Map) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if m.Expressions != nil {
		return mapExpressions(s, at, m.Expressions, m.ParallelCalls)
	}
	results, err := applyFunction(s, at, m.Function, m.ParallelCalls, false,
		func(args *core.Chunk, rows column.Column, emit core.Emit) { emit(rebatch(s, args, rows)) })
	if err != nil {
		return nil, err
	}
	return conform(s, results, m.Signature.Type), nil
}
