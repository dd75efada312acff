package rewrite

import (
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// A cache's length is known only once it is full, so the plan cannot mark it Indexed. But shuffle()
// must see all of its input in any case. So where it follows a cache, the cache is filled first, and
// the steps around the shuffle then act on row numbers. The last of them has a count for its
// position, whether the cache was cold or warm.

// A Store is a step that can be read by index once it has read all of its input.
type Store interface {
	// OpenArranged fills the store in one scope, and in the other streams its rows as arrange orders them.
	OpenArranged(filling, s *core.Scope, arrange func(core.Index) core.Index, at *core.Position) (core.Stream, error)
}

// An Arranger is a step that can act on the row numbers of an input whose length only a run can tell.
// Its Open must call OpenShuffledCache where ShuffledCache gives a chain.
type Arranger interface {
	core.Indexer

	// Kept returns its length, for an input's.
	Kept(length int64) int64
}

// ShuffledCache returns the steps from n back to a cache, if they are such a chain.
func ShuffledCache(n *core.Node) (chain []*core.Node) {
	for needsAll := false; ; n = n.Inputs[0] {
		chain = append(chain, n)
		if _, stores := n.Op.(Store); stores && needsAll {
			return chain
		}
		switch _, arranges := n.Op.(Arranger); {
		case !arranges && n.Traits.Flow != traits.PassThrough:
			return nil
		case n.Traits.Flow == traits.Reorder && n.Traits.Size == traits.All:
			needsAll = true
		case n.Traits.Flow == traits.Prefix:
			needsAll = false
		}
	}
}

// OpenShuffledCache opens a step for which ShuffledCache gives a chain.
func OpenShuffledCache(s *core.Scope, at *core.Position) (core.Stream, error) {
	chain := ShuffledCache(s.Node)
	filling := s.Within(chain[len(chain)-1])
	filling.Epoch, filling.Pass, filling.BatchRows = 0, 0, 0
	for _, n := range chain {
		filling.Sharding = filling.Sharding || n.Traits.Shards > 0
	}
	arrange := func(stored core.Index) core.Index { return arranged(s, chain, stored) }
	return filling.Node.Op.(Store).OpenArranged(filling, s, arrange, at)
}

// arranged applies the steps of a chain to the index of its cache.
func arranged(s *core.Scope, chain []*core.Node, index core.Index) core.Index {
	for _, n := range slices.Backward(chain[:len(chain)-1]) {
		if op, ok := n.Op.(Arranger); ok {
			index = op.Index(s.Within(n.Sized(op.Kept(index.Len), &core.Node{Op: knownIndex{index: index}})))
		}
	}
	return index
}

// knownIndex stands in for the input of a step whose Index is asked for. It is never opened.
type knownIndex struct {
	core.Op
	index core.Index
}

func (k knownIndex) Index(*core.Scope) core.Index { return k.index }
