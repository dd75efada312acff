package rewrite

import (
	"cmp"
	"fmt"
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// followLanes brings n.Ranks.Lanes up to date, while the rest of n.Ranks is still that of its inputs.
// A misuse is raised only when the dataset is run, since hosts also add steps just to learn a length.
func followLanes(n *core.Node) {
	lanes := &n.Ranks.Lanes
	if lanes.Count == 0 {
		return
	}
	if !lanes.Apart && n.Traits.Flow == traits.Unbatch && undoesJoin(n) {
		if lanes.Apart = true; n.Length > 0 {
			n.Length = core.UnknownLength // Each lane has a last batch of its own.
		}
	}
	lanes.Misuse = cmp.Or(lanes.Misuse, misuseOfLanes(n))
}

// undoesJoin reports whether a step takes apart the batches that joined the lanes, as after a function
// that is quicker on batches. Those are then made in each lane.
func undoesJoin(n *core.Node) bool {
	for n = n.Inputs[0]; n.Traits.Split == traits.SplitAnywhere; {
		n = n.Inputs[0]
	}
	return joinsLanes(n)
}

func joinsLanes(n *core.Node) bool {
	return n.Traits.Flow == traits.Batch && n.Inputs[0].Ranks.Lanes.Apart
}

// misuseOfLanes returns why a step would make the global batches depend on the world, or nothing.
func misuseOfLanes(n *core.Node) string {
	r, t := &n.Ranks, &n.Traits
	switch {
	case t.ByRank && n.Inputs[0].Ranks.Split:
		return "split_by_rank(lanes=...) must be the only split on its path. Remove the other."
	case t.Flow == traits.Remote || t.ByRank && slices.ContainsFunc(n.Steps(), isRemote):
		return "on_ray() cannot be used with split_by_rank(lanes=...). Leave one of them out."
	case t.Flow.Joins() && slices.ContainsFunc(n.Inputs, func(input *core.Node) bool { return !fits(input, r.Lanes) }):
		return fmt.Sprintf("%s joins datasets that are not in the same lanes. Give every split_by_rank() the same "+
			"arguments, and batch either all of the datasets before this step or none.", n.Name)
	case r.Lanes.Apart || joinsLanes(n) || t.Ranks == traits.InLockstep || t.Ranks == traits.PositionsAlike && r.Unequal == "":
		return ""
	}
	return fmt.Sprintf("%s follows the batch step that joins the lanes of split_by_rank(), so the global batches would "+
		"depend on the number of ranks. Move it before that batch step, where it runs in each lane.", n.Name)
}

func isRemote(n *core.Node) bool { return n.Traits.Flow == traits.Remote }

// fits reports whether a dataset is in the same lanes, or is not split at all.
func fits(input *core.Node, lanes core.Lanes) bool {
	own := input.Ranks.Lanes
	own.Misuse = lanes.Misuse
	return !input.Ranks.Split || own == lanes
}
