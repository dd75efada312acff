package expr

import "slices"

// A Labeller is an Op that makes a language model's labels, in which -100 marks what is not learnt.
type Labeller interface{ MakesLabels() }

// MakesLabels reports whether any of the expressions is a Labeller.
func (t *Tree) MakesLabels() bool {
	return slices.ContainsFunc(t.nodes, func(n *Node) bool {
		_, labels := n.Op.(Labeller)
		return labels
	})
}
