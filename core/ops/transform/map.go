package transform

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/ops/hostfn"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Map changes each element, by a function of the host's or by expressions.
// Its position is its input's.
type Map struct {
	hostfn.Calls
	Expressions *expr.Tree `json:"expressions"`
}

// Traits implements core.Op.
func (m *Map) Traits() traits.Set {
	return traits.Set{
		Flow: traits.OneToOne, Ranks: traits.InLockstep, Split: traits.SplitAnywhere,
		KeepsBatches: m.Expressions != nil, Code: m.Code(), Neutral: hostfn.NeutralArguments,
	}
}

// Describe implements core.Op.
func (m *Map) Describe(n *core.Node) (err error) {
	if m.Expressions == nil {
		return m.DescribeCalls(n)
	}
	if err := m.CheckArguments(); err != nil {
		return err
	}
	if m.InProcesses() {
		return errors.New(`expressions run natively and in parallel, so they take no executor="process"`)
	}
	if m.Function != nil || m.Signature.Type != nil {
		return errors.New("expressions take no function and no output_signature; use cast() to choose a type")
	}
	example, err := describeExpressions(n, m.Expressions)
	if example != nil {
		n.Element = batchedLike(n, example)
	} else {
		n.Element = nil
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

// MapsBy implements rewrite.Mapper.
func (m *Map) MapsBy() *expr.Tree { return m.Expressions }

// Open implements core.Op.
func (m *Map) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if m.Expressions == nil {
		return m.OpenCalls(s, at, nil)
	}
	if s.Optimize {
		if fused, tree, absorbed := rewrite.FuseColumns(s.Node); fused != nil {
			stream, err := mapExpressions(s.Within(fused), at, tree, m.ParallelCalls)
			if err != nil {
				fused.Release()
				return nil, err
			}
			return core.OnClose(s.CountFor(absorbed, stream), fused.Release), nil
		}
	}
	return mapExpressions(s, at, m.Expressions, m.ParallelCalls)
}
