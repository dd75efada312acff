package core

import (
	"fmt"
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

// resume gives start the place of a saved state, once that has passed the checks which read no data.
func resume(root *Node, steps []*Node, start *State, options RunOptions) error {
	saved, pipeline := *options.State, pipelineOf(steps)
	saved.Steps = slices.Clone(saved.Steps)
	changes := pipeline.Changes(saved.Steps)
	if err := pipeline.CheckSteps(saved.Steps, start.Steps); err != nil {
		return err
	}
	for _, c := range changes {
		if err := pipeline.CheckChange(c, options.Allowed); err != nil {
			return err
		}
		if c.Kind == state.Length { // There may now be more to come.
			saved.Finished = false
		}
	}
	if saved.Position != nil && !saved.Finished {
		if err := checkFollowers(root, steps, changes); err != nil {
			return err
		}
	}
	start.Seed, start.Epoch, start.Finished, start.Position = saved.Seed, saved.Epoch, saved.Finished, saved.Position
	return checkSaved(root, &saved, start.Steps)
}
