package core

import (
	"slices"

	"headrace/core/state"
	"headrace/core/traits"
)

// A resumption fits a saved state to the plan that loads it.
type resumption struct {
	root    *Node
	steps   []*Node
	now     []state.Step
	saved   State          // With what has changed since put right.
	changes []state.Change // Of arguments.

	// compared is the pipeline without the files that were added, for the checks of its data.
	compared state.Pipeline
	added    bool
}

// resume gives start the place of options.State. It returns the plan to open there.
func resume(root *Node, steps []*Node, start *State, options RunOptions, contents func() []state.Contents) (*earlierPlan, error) {
	r := &resumption{root: root, steps: steps, now: start.Steps, saved: *options.State, compared: pipelineOf(steps)}
	saved := &r.saved
	saved.Steps, saved.Edits = slices.Clone(saved.Steps), slices.Clone(saved.Edits)
	onward := options.AfterEnd || saved.Ended != nil
	if saved.Finished = saved.Finished || onward; saved.Ended != nil {
		saved.Epoch, saved.Position, saved.Ended = saved.Epoch-1, saved.Ended, nil
	}
	if err := r.compare(options.Allowed); err != nil {
		return nil, err
	}
	plan, err := r.planAtPosition()
	if err != nil && !saved.Finished {
		return nil, err
	} else if err != nil { // Between epochs, the position matters only to a later, longer take.
		saved.Position, saved.Edits = nil, nil
	}
	if r.added {
		contents = r.compared.Sample
	}
	if err := r.compared.CheckContents(saved.Steps, contents()); err != nil {
		return nil, err
	}
	start.Seed, start.Epoch, start.Finished = saved.Seed, saved.Epoch, saved.Finished
	if !onward || !saved.Finished {
		start.Position, start.Edits = saved.Position, saved.Edits
		return plan, nil
	}
	if start.Epoch, start.Finished = saved.Epoch+1, false; slices.ContainsFunc(steps, r.mayGrow) {
		start.Ended, start.Edits = saved.Position, saved.Edits
	}
	return nil, nil
}

// mayGrow reports whether an epoch that has ended could go on if a step were made longer.
func (r *resumption) mayGrow(n *Node) bool {
	if n.Adjustable.Kind != state.Length || n.Traits.Size == traits.All || !r.endsEpoch(n) {
		return false
	}
	return n.Inputs[0].Length < 0 || n.Inputs[0].Length > n.Traits.Size
}

// endsEpoch reports whether more elements of a step would only add to the end of the epoch.
func (r *resumption) endsEpoch(n *Node) bool {
	return !slices.ContainsFunc(followers(r.root, n), func(later *Node) bool { return !goesOnPastEnd(&later.Traits) })
}

// compare finds what has changed, and refuses what could resume at no position.
func (r *resumption) compare(allowed state.Allowed) error {
	saved, described := &r.saved, slices.Clone(r.now)
	for i, n := range r.steps[:min(len(r.steps), len(saved.Steps))] {
		if _, keeps := n.Op.(FileKeeper); !keeps {
			continue
		}
		added := n.Listing.AddedSince(&saved.Steps[i])
		if added == nil {
			continue
		} else if !allowed.AddedFiles {
			return r.compared.AskForAddedFiles(i, &saved.Steps[i])
		}
		r.compared[i].Listing, r.added = state.NewListing(state.Without(n.Listing.Files, added)), true
		described[i].Files, saved.Edits = saved.Steps[i].Files, append(saved.Edits, state.Edit{Step: i, Added: added})
	}
	r.changes = r.compared.Changes(saved.Steps)
	if err := r.compared.CheckSteps(saved.Steps, described); err != nil {
		return err
	}
	for _, c := range r.changes {
		if err := r.compared.CheckChange(c, allowed); err != nil {
			return err
		}
		switch {
		case c.Kind == state.Weights:
			saved.Edits = append(saved.Edits, state.Edit{Step: c.Step, Was: c.Was})
		case c.Kind != state.Length || !saved.Finished || !r.endsEpoch(r.steps[c.Step]):
		case saved.Position == nil && c.Was != "0":
			return r.compared.Refuse(c, "The state is from the end of an epoch, and does not have the place at which that ended")
		default:
			saved.Finished = false // There may now be more to come.
		}
	}
	if r.root.Options.Seed != nil && r.root.RandomSteps > 0 {
		return state.CheckSeed(saved.Seed, *r.root.Options.Seed)
	}
	return nil
}

// planAtPosition checks that the position holds after the changes, and on this rank.
func (r *resumption) planAtPosition() (*earlierPlan, error) {
	if r.saved.Position == nil {
		r.saved.Edits = nil
		return nil, nil
	}
	if err := checkFollowers(r.root, r.steps, r.changes); err != nil {
		return nil, err
	}
	if err := state.CheckRanks(r.saved.Steps, r.now, r.root.Ranks.FixedWorld, r.root.Ranks.PerRank); err != nil {
		return nil, err
	}
	return newEarlierPlan(r.root, r.steps, r.saved.Edits)
}
