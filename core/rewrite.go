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

// OpenFor opens a stream that does the work of a chain of steps, from s's own or its input back to a source.
// Its time counts as the source's, and its elements for all of them.
func (s *Scope) OpenFor(chain []*Node, open func(*Scope) (Stream, error)) (Stream, error) {
	if s.Inner {
		return open(s)
	}
	source := *s
	source.Stage = s.stages[chain[len(chain)-1]]
	stream, err := open(&source)
	if err != nil {
		return nil, err
	}
	measured := &measuredStream{Stream: stream, stage: source.Stage, caller: s.Stage}
	for _, step := range chain {
		if step != s.Node {
			measured.counted = append(measured.counted, s.stages[step])
		}
	}
	return measured, nil
}
