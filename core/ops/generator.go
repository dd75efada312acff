package ops

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/traits"
)

// Generator yields what a generator of the host's does. Its position is the count of elements so
// far, and a restore runs the generator again up to there.
type Generator struct {
	Function  *Function       `json:"function"`
	Signature column.Declared `json:"output_signature"`
}

// Traits implements core.Op.
func (g *Generator) Traits() traits.Set {
	return traits.Set{Flow: traits.Source, Code: g.Function.code(traits.Values)}
}

// Describe implements core.Op.
func (g *Generator) Describe(n *core.Node) error {
	describeResult(n, g.Signature.Type)
	return g.Function.describe(n)
}

// Open implements core.Op.
func (g *Generator) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return g.Function.generate(s, at, g.Signature.Type)
}
