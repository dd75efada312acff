package core

import (
	"fmt"
	"math"
	"slices"

	"headrace/core/state"
	"headrace/core/traits"
)

// This file decides whether a position still holds after an argument has changed. The step with that
// argument can always go on. The question is whether the steps that follow it can, and their traits say.

// IdentifyAdjustable is Identify for arguments of which one may change on resume.
func (n *Node) IdentifyAdjustable(kind state.Kind, before string, value any, after string) {
	a := state.Adjustable{Kind: kind, Before: n.Identity + "(" + before, Value: fmt.Sprint(value), After: after + ")"}
	n.Adjustable, n.Identity = a, a.Before+a.Value+a.After
}

// followers returns the steps of root's plan that are fed, at any distance, by one of some steps.
func followers(root *Node, of ...*Node) (following []*Node) {
	fed := map[*Node]bool{}
	for _, n := range root.Steps() {
		if slices.ContainsFunc(n.Inputs, func(input *Node) bool { return fed[input] || slices.Contains(of, input) }) {
			fed[n], following = true, append(following, n)
		}
	}
	return following
}

// checkFollowers refuses a change of length or of batch size that a later step's position cannot take.
func checkFollowers(root *Node, steps []*Node, changes []state.Change) error {
	var resized []*Node
	for _, c := range changes {
		if c.Kind == state.BatchSize {
			resized = append(append(resized, steps[c.Step]), followers(root, steps[c.Step])...)
		}
	}
	for _, c := range changes {
		for _, n := range followers(root, steps[c.Step]) {
			switch {
			case c.Kind == state.Length && !goesOnPastEnd(&n.Traits):
				return pipelineOf(steps).Refuse(c, n.Name+" follows it, and what that has given may depend on the old end")
			case c.Kind == state.BatchSize && !takesOtherBatches(n, resized):
				return pipelineOf(steps).Refuse(c, n.Name+" follows it and counts in batches of the old size, so elements would be repeated or lost")
			}
		}
	}
	return nil
}

// goesOnPastEnd reports whether a step's position holds when elements are added at its input's end.
func goesOnPastEnd(t *traits.Set) bool {
	switch t.Flow {
	case traits.PassThrough, traits.OneToOne, traits.Prefix, traits.Batch, traits.Unbatch, traits.Duplicate, traits.Nested, traits.Zip:
		return true
	case traits.Subset:
		return t.Split != traits.SplitAfter
	default:
		return false
	}
}

// takesOtherBatches reports whether a step's position holds when the rest of its input comes in
// batches of another size. resized has all the steps whose batches do.
func takesOtherBatches(n *Node, resized []*Node) bool {
	switch n.Traits.Flow {
	case traits.PassThrough, traits.OneToOne, traits.Prefix, traits.Batch, traits.Repeat, traits.Concatenate, traits.Mix:
		return true
	case traits.Subset: // Unless it chooses by place.
		return n.Traits.Split == traits.SplitBefore
	case traits.Zip:
		return !slices.ContainsFunc(n.Inputs, func(input *Node) bool {
			perStep := n.Ranks.Lanes.Count > 0 && !input.Ranks.Split // Every world pairs it with the same global batch.
			return !perStep && !slices.Contains(resized, input)
		})
	default:
		return false
	}
}

// unbounded is a lag that no count of elements covers.
const unbounded = math.MaxInt64

// lagAfter returns how many of a step's elements, from its place in a saved position on, the steps that
// follow it may already have drawn on. A restore reads those again, so they must be what they were.
// If no count bounds them, culprit is the step to blame.
func lagAfter(root, step *Node) (lag int64, culprit *Node) {
	lags := map[*Node]int64{}
	for _, n := range slices.Backward(followers(root, step)) {
		needed := inputLag(&n.Traits, lags[n])
		if needed == unbounded {
			return unbounded, n
		}
		for _, input := range n.Inputs {
			lags[input] = max(lags[input], needed)
		}
	}
	return lags[step], nil
}

// inputLag returns the lag of a step's inputs, given its own.
func inputLag(t *traits.Set, lag int64) int64 {
	const most = 1 << 48
	switch t.Flow {
	case traits.PassThrough, traits.OneToOne, traits.Prefix, traits.Zip, traits.Mix, traits.Concatenate, traits.Repeat:
		return lag
	case traits.Duplicate:
		return lag + 1
	case traits.Reorder:
		if t.Size > 0 && max(t.Size, lag) < most {
			return (lag + 2*t.Size - 1) / t.Size * t.Size
		}
	case traits.Subset, traits.Batch:
		if lag == 0 {
			return 0
		}
	case traits.Unbatch:
		if lag == 0 {
			return 1
		}
	case traits.Regroup:
		if lag == 0 && t.Window > 0 && t.Window < most {
			return t.Window
		}
	default:
	}
	return unbounded
}
