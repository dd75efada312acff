package core

import "headrace/arrowio/column"

// Rewritten returns a step that stands in for n, and gives elements of another type. It keeps n's
// identity, properties and draws, so no state or random order can tell the two apart. It retains inputs.
func (n *Node) Rewritten(op Op, element *column.Type, inputs ...*Node) *Node {
	out := &Node{
		Op: op, Traits: n.Traits, Inputs: inputs, Properties: n.Properties, Name: n.Name, Identity: n.Identity, Adjustable: n.Adjustable,
		Listing: n.Listing, Roots: n.Roots, ClassNames: n.ClassNames, original: n.original, firstRandom: n.firstRandom, unseeded: n.unseeded,
	}
	out.Element = element
	for _, input := range inputs {
		input.Retain()
	}
	return out.Retain()
}

// CountFor counts a stream's elements as the output of earlier steps too, whose work s's step has taken over.
func (s *Scope) CountFor(steps []*Node, stream Stream) Stream {
	if s.Inner {
		return stream
	}
	return Each(stream, func(c *Chunk, emit Emit) error {
		for _, step := range steps {
			s.stages[step].AddElements(c.Len())
		}
		emit(c)
		return nil
	})
}
