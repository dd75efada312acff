package expr

import "errors"

// Seeds has an entry for each random expression, in the order written: its explicit seed, or nil.
// A step that shares another's draw keeps its entry, so that sharing moves no other step's seed.
func (t *Tree) Seeds() (seeds []*int64) {
	for _, n := range t.nodes() {
		if n.step.Random() {
			seeds = append(seeds, n.Seed)
		}
	}
	return seeds
}

// drawPlaces returns the entry of Seeds that each random step draws from. JSON can only repeat a step
// that a formula uses twice, so the copies carry one "draw" number, and all take the first one's entry.
func (t *Tree) drawPlaces() map[*node]int {
	places := map[*node]int{}
	var visit func(n *node, shared map[int]int)
	visit = func(n *node, shared map[int]int) {
		for _, arg := range n.args {
			if operations[n.op].structure {
				clear(shared) // Each entry of a tuple or dict is a formula of its own.
			}
			visit(arg, shared)
		}
		if !n.step.Random() {
			return
		}
		place := len(places)
		if n.Draw != nil {
			if first, seen := shared[*n.Draw]; seen {
				place = first
			}
			shared[*n.Draw] = place
		}
		places[n] = place
	}
	visit(t.root, map[int]int{})
	return places
}

func checkDraw(n *node) error {
	if n.Draw != nil && n.Seed != nil {
		return errors.New(`it takes "seed" or "draw", not both; steps with one seed share their draw already`)
	}
	return nil
}
