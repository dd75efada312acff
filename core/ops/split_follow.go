package ops

import (
	"cmp"
	"math"

	"headrace/arrowio/column"
	"headrace/core"
)

// FollowRanks brings n.Ranks up to date for a step that has just been described. A step that it
// does not know is taken to keep nothing alike between the ranks.
func FollowRanks(n *core.Node) {
	r, name := &n.Ranks, n.Name
	r.Endless = r.Endless || n.Length == core.Infinite
	if split, ok := n.Op.(*SplitByRank); ok {
		followSplit(n, split.share)
		return
	}
	if take, ok := n.Op.(*Take); ok && take.N >= 0 {
		r.Endless = false
	}
	if !r.Split {
		return
	}
	// Where ranks differ by an element, only steps that go element by element stay alike.
	personal, fixed := r.Uneven, false
	switch op := n.Op.(type) {
	case *Map, *RandomMap, *Select, *Enumerate, *Take, *Prefetch, *WithOptions, *Collate:
		personal = false
	case *Batch:
		personal, r.Batch = personal && r.Batch > 1, min(r.Batch*int64(op.Size), math.MaxInt32)
	case *PaddedBatch:
		personal, r.Batch = personal && r.Batch > 1, min(r.Batch*int64(op.Size), math.MaxInt32)
	case *Sample:
		r.Mixed = true
	case *Repeat, *Concatenate, *Zip:
	case *Shuffle, *Skip, *Shard, *RandomSplit, *Cache, *OnRay:
		fixed = true
	default:
		fixed = true
		if _, unbatches := op.(*Unbatch); !unbatches || !splitsAlike(n.Inputs[0]) {
			personal, r.Unequal = true, cmp.Or(r.Unequal, name)
		}
	}
	if r.Endless {
		r.Unequal = ""
	}
	if personal {
		r.PerRank = cmp.Or(r.PerRank, name)
	}
	if personal || fixed {
		r.FixedWorld = cmp.Or(r.FixedWorld, name+" follows split_by_rank()")
	}
}

func followSplit(n *core.Node, share core.RankShare) {
	r := &n.Ranks
	switch {
	case r.Split && (r.Uneven || !share.Even):
		r.PerRank = cmp.Or(r.PerRank, n.Name)
		fallthrough
	case r.Split:
		r.FixedWorld = cmp.Or(r.FixedWorld, "it is split twice")
	case !fromIndexedSources(n):
		r.FixedWorld = "its source is not read by index"
	case shuffledCache(n) != nil:
		r.FixedWorld = "it shuffles a cache"
		if !share.Even {
			r.PerRank = "a shuffled cache"
		}
	}
	r.Split, r.Several, r.Uneven, r.Batch = true, r.Several || share.World > 1, r.Uneven || !share.Even, 1
}

// splitsAlike reports whether unbatch surely gives as many members on every rank.
func splitsAlike(input *core.Node) bool {
	switch op := input.Op.(type) {
	case *Batch, *PaddedBatch:
		return true
	case *Select, *Shuffle, *Take, *Skip, *Repeat, *Cache, *Prefetch, *WithOptions:
		return splitsAlike(input.Inputs[0])
	case *Map:
		if op.Expressions != nil && input.Depth > 0 {
			return splitsAlike(input.Inputs[0])
		}
	}
	leaf := input.Element
	for leaf != nil && leaf.Kind == column.Struct && len(leaf.Fields) > 0 {
		leaf = leaf.Fields[0].Type
	}
	return leaf != nil && len(leaf.Shape) > 0 && leaf.Shape[0] != column.Unknown
}
