package core

import (
	"encoding/json"

	"headrace/arrowio/column"
)

// StepSpec is a step as its plan gave it. It is empty for one that was made from the host's arrays.
type StepSpec struct {
	Op        string
	Arguments map[string]json.RawMessage
}

// OriginalSpec returns the step in the plan that n is, or stands in for.
func (n *Node) OriginalSpec() StepSpec { return n.original.Spec }

// InputResultTypes returns the ResultType of each of the steps that shape the step's input.
func (s *Scope) InputResultTypes() (types []column.Declared) {
	for _, n := range shapingSteps(s.Node.Inputs[0]) {
		var fixed column.Declared
		if g := s.resultTypeOf(n); g != nil {
			fixed.Type = g.current()
		}
		types = append(types, fixed)
	}
	return types
}

// RestoreInputResultTypes takes what InputResultTypes gave, before the input is opened part-way.
func (s *Scope) RestoreInputResultTypes(types []column.Declared) {
	for i, n := range shapingSteps(s.Node.Inputs[0]) {
		if g := s.resultTypeOf(n); g != nil && i < len(types) && types[i].Type != nil {
			g.mu.Lock()
			g.saved = types[i].Type
			g.mu.Unlock()
		}
	}
}

// Sized returns a view of n, for its Index, with a length that only a run could tell and another
// input. It holds no references.
func (n *Node) Sized(length int64, input *Node) *Node {
	view := &Node{Op: n.Op, Traits: n.Traits, Inputs: []*Node{input}, Properties: n.Properties, original: n.original}
	view.Length = length
	return view
}

// Within returns the scope of an earlier step, for a step that does that one's work itself.
func (s *Scope) Within(n *Node) *Scope {
	earlier := *s
	earlier.Node = n
	return &earlier
}
