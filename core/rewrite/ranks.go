package rewrite

import (
	"cmp"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/traits"
)

// FollowRanks brings n.Ranks up to date for a step that has just been described.
func FollowRanks(n *core.Node) {
	r, t := &n.Ranks, &n.Traits
	followLanes(n)
	r.Endless = r.Endless || n.Length == core.Infinite
	if split, ok := n.Op.(core.RankSplitter); ok {
		followSplit(n, split.RankShare())
		return
	}
	if t.Flow == traits.Prefix && t.Size != traits.All || t.Flow == traits.Unknown {
		r.Endless = false
	}
	if !r.Split {
		return
	}
	alike := t.Ranks
	if t.Flow == traits.Unbatch && hasEqualMembers(n.Inputs[0]) {
		alike = max(alike, traits.CountsAlike)
	}
	perRank := alike == traits.NothingAlike || r.Uneven && alike != traits.InLockstep
	if t.Flow == traits.Batch {
		// The split itself makes the ranks end together after the first batch step, but after no second one.
		perRank = perRank && (alike == traits.NothingAlike || r.Batch > 1)
		r.Batch = min(r.Batch*t.Size, math.MaxInt32)
	}
	r.Mixed = r.Mixed || t.Flow == traits.Mix || t.Flow == traits.Choose
	if r.Endless {
		r.Unequal = ""
	} else if alike == traits.NothingAlike {
		r.Unequal = cmp.Or(r.Unequal, n.Name)
	}
	if perRank {
		r.PerRank = cmp.Or(r.PerRank, n.Name)
	}
	if perRank || alike < traits.PositionsAlike {
		r.FixedWorld = cmp.Or(r.FixedWorld, n.Name+" follows split_by_rank()")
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
	case takesRuns(n):
		r.FixedWorld = "it is shuffled in blocks"
	case !fromIndexedSources(n):
		r.FixedWorld = "its source is not read by index"
	case ShuffledCache(n) != nil:
		r.FixedWorld = "it shuffles a cache"
		if !share.Even {
			r.PerRank = "a shuffled cache"
		}
	}
	ranks := cmp.Or(r.Lanes.World, share.World) // With lanes, the shares are theirs.
	r.Split, r.Several, r.Uneven, r.Batch = true, r.Several || ranks > 1, r.Uneven || !share.Even, 1
}

// hasEqualMembers reports whether a dataset's elements surely have as many members on every rank.
func hasEqualMembers(input *core.Node) bool {
	if input.Traits.Flow == traits.Batch {
		return true
	} else if input.Traits.KeepsBatches && input.Depth > 0 {
		return hasEqualMembers(input.Inputs[0])
	}
	leaf := input.Element
	for leaf != nil && leaf.Kind == column.Struct && len(leaf.Fields) > 0 {
		leaf = leaf.Fields[0].Type
	}
	return leaf != nil && len(leaf.Shape) > 0 && leaf.Shape[0] != column.Unknown
}

// fromIndexedSources reports whether all of a dataset's sources are read by index.
func fromIndexedSources(n *core.Node) bool {
	streams := map[*core.Node]bool{}
	for _, step := range n.Steps() {
		streams[step] = len(step.Inputs) == 0 && !step.Indexed || slices.ContainsFunc(step.Inputs, func(input *core.Node) bool { return streams[input] })
		if streams[step] && step.Traits.Flow == traits.Reorder && ShuffledFiles(step) != nil {
			streams[step] = false
		}
	}
	return !streams[n]
}

// MayReorder reports whether the epoch may decide which element has which place, in a way that
// RandomOrder cannot tell: through the datasets that a function returns, or a filter on draws.
func MayReorder(n *core.Node) bool {
	may := map[*core.Node]bool{}
	for _, step := range n.Steps() {
		if step.Traits.Flow == traits.Replay {
			continue
		}
		may[step] = step.Traits.Function == traits.Datasets || step.Traits.ChoosesByValue() && step.Random
		for _, input := range step.Inputs {
			may[step] = may[step] || may[input]
		}
	}
	return may[n]
}
