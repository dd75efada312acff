package core

import (
	"encoding/json"

	"headrace/arrowio/column"
)

// Written is a step as its plan gave it. It is empty for one that was made from the host's arrays.
type Written struct {
	Op        string
	Arguments map[string]json.RawMessage
}

// AsWritten returns the step in the plan that n is, or stands in for.
func (n *Node) AsWritten() Written { return n.written.Written }

// InputSignatures returns the Signature of each of the steps that shape the step's input.
func (s *Scope) InputSignatures() (types []column.Declared) {
	for _, n := range shapingSteps(s.Node.Inputs[0]) {
		var fixed column.Declared
		if g := s.signatureOf(n); g != nil {
			fixed.Type = g.current()
		}
		types = append(types, fixed)
	}
	return types
}

// RestoreInputSignatures takes what InputSignatures gave, before the input is opened part-way.
func (s *Scope) RestoreInputSignatures(types []column.Declared) {
	for i, n := range shapingSteps(s.Node.Inputs[0]) {
		if g := s.signatureOf(n); g != nil && i < len(types) && types[i].Type != nil {
			g.mu.Lock()
			g.saved = types[i].Type
			g.mu.Unlock()
		}
	}
}

// Sized returns a view of n, for its Index, with a length that only a run could tell and another
// input. It holds no references.
func (n *Node) Sized(length int64, input *Node) *Node {
	view := &Node{Op: n.Op, Inputs: []*Node{input}, Facts: n.Facts, written: n.written}
	view.Length = length
	return view
}

// Within returns the scope of an earlier step, for a step that does that one's work itself.
func (s *Scope) Within(n *Node) *Scope {
	earlier := *s
	earlier.Node = n
	return &earlier
}
