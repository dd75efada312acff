package ops

import (
	"slices"

	"headrace/core"
	"headrace/core/expr"
)

// needsMarkedMasks reports whether an entry serves the pipeline only if it was filled with masks marked as
// such, which those of format version 1 were not. Their segments can be marked from the plan's type. But a
// function hides that type, and classes that a step has blended cannot be recovered.
func needsMarkedMasks(steps []*core.Node, callsHost bool) bool {
	return slices.ContainsFunc(steps, func(n *core.Node) bool {
		m, ok := n.Op.(*Map)
		if !ok || m.Expressions == nil {
			return false
		}
		in := n.Inputs[0].Example()
		if callsHost || in == nil {
			return m.Expressions.DecodesMasks()
		}
		program, err := expr.Compile(m.Expressions, in)
		return err == nil && program.ReliesOnMasks()
	})
}
