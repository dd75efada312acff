package expr

import (
	"slices"

	"headrace/arrowio/mem"
)

// A ModelUser is an Op that loads a model, such as a tokenizer, and keeps memory for it between chunks and runs.
// The plan may give only the model's path, so a cache's fingerprint takes the tree's Identity in the place of its JSON.
type ModelUser interface {
	// Open charges what is kept to a run's account, and bounds it by that account's limit, until done is called.
	Open(a *mem.Account, threads int) (done func())
}

func (t *Tree) modelUsers() (all []ModelUser) {
	nodes := slices.Clip(t.nodes)
	for _, earlier := range t.chain[:max(len(t.chain)-1, 0)] {
		nodes = append(nodes, earlier.nodes...)
	}
	for _, n := range nodes {
		if user, ok := n.Op.(ModelUser); ok {
			all = append(all, user)
		}
	}
	return all
}

// UsesModels reports whether any of the expressions is a ModelUser.
func (t *Tree) UsesModels() bool { return len(t.modelUsers()) > 0 }

// OpenModels opens each ModelUser. A stream that runs the tree calls done once it has closed.
func (t *Tree) OpenModels(a *mem.Account, threads int) (done func()) {
	var all []func()
	for _, user := range t.modelUsers() {
		all = append(all, user.Open(a, threads))
	}
	return func() {
		for _, done := range all {
			done()
		}
	}
}
