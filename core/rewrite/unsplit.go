package rewrite

import (
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// Unsplit returns a dataset of the elements that all the ranks' n have between them, so that every rank can look at the
// same one. Whatever only orders, repeats or stores them is left out. It returns nil if n is not split by rank, if it calls
// the host, or if a step after the split does more than look at one element at a time.
func Unsplit(n *core.Node) *core.Node {
	if n.CallsHost || !isSplit(n) {
		return nil
	}
	return withoutSplits(n)
}

func isSplit(n *core.Node) bool {
	return slices.ContainsFunc(n.Steps(), func(step *core.Node) bool { return step.Traits.ByRank })
}

func withoutSplits(n *core.Node) *core.Node {
	switch flow := n.Traits.Flow; {
	case n.Traits.ByRank, flow == traits.PassThrough, flow == traits.Reorder, flow == traits.Repeat, flow == traits.Duplicate, flow == traits.Replay:
		return withoutSplits(n.Inputs[0])
	case !isSplit(n):
		return n.Retain()
	case flow == traits.Prefix: // The whole begins with what the first rank begins with.
		return withoutSplits(n.Inputs[0])
	case flow != traits.OneToOne && (flow != traits.Subset || n.Traits.IgnoresValues):
		return nil
	}
	input := withoutSplits(n.Inputs[0])
	if input == nil {
		return nil
	}
	defer input.Release()
	whole := n.Rewritten(n.Op, n.Element, input)
	whole.Indexed, whole.Length, whole.Ranks = false, core.UnknownLength, input.Ranks
	return whole
}
