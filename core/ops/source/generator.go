package source

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// Generator yields what a generator of the host's does. Its position is the count of elements so
// far, and a restore runs the generator again up to there.
type Generator struct {
	Function  *hostfn.Function `json:"function"`
	Signature column.Declared  `json:"output_signature"`
}

// Traits implements core.Op.
func (g *Generator) Traits() traits.Set {
	return traits.Set{Flow: traits.Source, Code: g.Function.Code(traits.Values)}
}

// Describe implements core.Op.
func (g *Generator) Describe(n *core.Node) error {
	hostfn.DescribeResult(n, g.Signature.Type)
	return g.Function.Describe(n)
}

// Open implements core.Op.
func (g *Generator) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return g.Function.Generate(s, at, g.Signature.Type)
}
