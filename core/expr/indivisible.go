package expr

import (
	"fmt"
	"slices"
)

// An Indivisible is a random Op that gives a dict whose entries must come from one draw, as inputs and their labels
// must. Each entry of a map draws for itself, so one entry may be taken only where seeds make all the draws agree.
type Indivisible interface{ Indivisible() }

func (o *get) Check(n *Node) error {
	from := n.Operands[0]
	if _, indivisible := from.Op.(Indivisible); indivisible && from.drawsUnseeded() {
		return fmt.Errorf("the entry %s of %s would have a draw of its own, and so would not match the others. Keep the whole "+
			"dict, as map(%[2]s(...)) does, or give each random step in it a seed=", o.Key, from.Name())
	}
	return nil
}

func (n *Node) drawsUnseeded() bool {
	d := n.Draws()
	return d != nil && d.Seed == nil || slices.ContainsFunc(n.Operands, (*Node).drawsUnseeded)
}
