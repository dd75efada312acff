package ops

import "headrace/core"

// A cache's length is known only once it is full, so the plan cannot mark it Indexed. But shuffle()
// must see all of its input in any case. So where it follows a cache, the cache is filled first, and
// the steps around the shuffle then act on row numbers. The last of them has a count for its
// position, whether the cache was cold or warm.

// shuffledCache returns the steps from n back to a cache, if they are such a chain.
func shuffledCache(n *core.Node) (chain []*core.Node) {
	for needsAll := false; ; n = n.Inputs[0] {
		chain = append(chain, n)
		switch op := n.Op.(type) {
		case *Cache:
			if !needsAll {
				return nil
			}
			return chain
		case *Shuffle:
			needsAll = needsAll || op.Size == nil
		case *Take:
			needsAll = false
		case *Shard, *SplitByRank, *Skip, *WithOptions, *Prefetch:
		default:
			return nil
		}
	}
}

// readShuffledCache opens a step for which shuffledCache gives a chain.
func readShuffledCache(s *core.Scope, at *core.Position) (core.Stream, error) {
	chain := shuffledCache(s.Node)
	filling := s.Within(chain[len(chain)-1])
	filling.Epoch, filling.Pass, filling.BatchRows = 0, 0, 0
	for _, n := range chain {
		switch n.Op.(type) {
		case *Shard, *SplitByRank:
			filling.Sharding = true
		}
	}
	arrange := func(stored core.Index) core.Index { return arranged(s, chain, stored) }
	cache := filling.Node.Op.(*Cache)
	if cache.Path != nil {
		pass, err := cache.begin(filling)
		if err != nil {
			return nil, err
		}
		return pass.byIndex(s, arrange, at)
	}
	chunks, err := cache.memory.finished(filling)
	if err != nil {
		return nil, err
	}
	stream, err := readByIndex(s, arrange(indexOfChunks(s, chunks)), at)
	if err != nil {
		core.ReleaseAll(chunks)
		return nil, err
	}
	return core.OnClose(stream, func() { core.ReleaseAll(chunks) }), nil
}

// arranged applies the steps of a chain to the index of its cache.
func arranged(s *core.Scope, chain []*core.Node, index core.Index) core.Index {
	for i := len(chain) - 2; i >= 0; i-- {
		n, length := chain[i], index.Len
		switch op := n.Op.(type) {
		case *Shard:
			length = op.kept(length)
		case *SplitByRank:
			length = op.share.Of(length)
		case *Skip:
			length = max(length-allIfNegative(op.N), 0)
		case *Take:
			length = min(length, allIfNegative(op.N))
		case *Prefetch:
			continue
		}
		step, sized := *s, n.Sized(length, &core.Node{Op: knownIndex{index: index}})
		step.Node = sized
		index = n.Op.(core.Indexer).Index(&step)
	}
	return index
}

// knownIndex stands in for the input of a step whose Index is asked for. It is never opened.
type knownIndex struct {
	core.Op
	index core.Index
}

func (k knownIndex) Index(*core.Scope) core.Index { return k.index }
