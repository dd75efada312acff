package core

import "encoding/json"

// StepSpec is a step as its plan gave it. It is empty for one that was made from the host's arrays.
type StepSpec struct {
	Op        string
	Arguments map[string]json.RawMessage
}

// OriginalSpec returns the step in the plan that n is, or stands in for.
func (n *Node) OriginalSpec() StepSpec { return n.original.Spec }

// Sized returns a view of n, for its Index, with a length that only a run could tell and another
// input. It holds no references.
func (n *Node) Sized(length int64, input *Node) *Node {
	view := &Node{Op: n.Op, Traits: n.Traits, Inputs: []*Node{input}, Properties: n.Properties, original: n.original}
	view.Length = length
	return view
}

// StandInFor makes a step that was just built draw as original does, and count as that one.
func (n *Node) StandInFor(original *Node) { n.original = original.original }
