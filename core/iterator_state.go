package core

import (
	"errors"
	"io"
	"slices"
	"sync"

	"headrace/core/state"
)

// A State is all that is needed to go on from one point of a run.
type State = state.State[Position]

// Allowed is the changes on resume that must be asked for.
type Allowed = state.Allowed

// ParseState reads what a State's Text gave.
func ParseState(text []byte) (*State, error) {
	parsed, err := state.Parse[Position](text)
	return parsed, asStateError(err)
}

func asStateError(err error) error {
	if known := (*Error)(nil); err == nil || errors.As(err, &known) {
		return err
	}
	return Errorf(StateError, "%s", err)
}

// State returns the state after all but the last unread of the elements that Next has returned.
func (it *Iterator) State(unread int) (State, error) {
	contents := it.contents()
	it.mu.Lock()
	defer it.mu.Unlock()
	saved, point := it.start, it.oldest
	saved.Finished = it.start.Finished || errors.Is(it.outcome, io.EOF) && unread == 0
	if chunk, element := it.lastUsed(unread); chunk != nil {
		point = chunk.mark.After(element)
	} else if element < -1 {
		return State{}, Errorf(StateError, "a state can be taken from at most %d record batches back", mostUnread)
	}
	saved.Position, saved.Steps = point.Position(), slices.Clone(saved.Steps)
	if saved.Ended != nil && (saved.Position != nil || saved.Finished) { // The epoch before is now left behind.
		saved.Ended, saved.Edits = nil, nil
	}
	for i, n := range it.steps {
		saved.Steps[i].Contents, saved.Steps[i].Returns.Type = contents[i], it.resultTypes[n].current()
	}
	return saved, nil
}

// shapingSteps leaves out the steps that cannot change the output, so that a state serves with or without them.
func shapingSteps(root *Node) []*Node {
	return slices.DeleteFunc(root.Steps(), func(n *Node) bool { return n.Identity == "" })
}

func pipelineOf(steps []*Node) state.Pipeline {
	pipeline := make(state.Pipeline, len(steps))
	for i, n := range steps {
		pipeline[i] = state.PipelineStep{Name: n.Name, Identity: n.Identity, Adjustable: n.Adjustable, Listing: n.Listing}
		pipeline[i].Values, _ = n.Op.(state.Sampler)
	}
	return pipeline
}

// startingState returns the state from which a run of root's shaping steps begins, without contents or result types.
func startingState(root *Node, steps []*Node, options RunOptions) (State, error) {
	if root.NeedsSeed != "" && root.Options.Seed == nil {
		return State{}, Errorf(PlanError, "%s", root.NeedsSeed)
	} else if misuse := root.Ranks.Lanes.Misuse; misuse != "" {
		return State{}, Errorf(PlanError, "%s", misuse)
	}
	pipeline := pipelineOf(steps)
	start := State{Version: state.Version, Steps: pipeline.Describe()}
	for i, n := range steps {
		if lanes := n.Ranks.Lanes; n.Traits.ByRank && lanes.Count > 0 {
			if start.Steps[i].World, start.Steps[i].Lanes = lanes.World, lanes.Count; lanes.World > 1 {
				start.Steps[i].Rank = &lanes.Rank
			}
		} else if split, ok := n.Op.(RankSplitter); ok {
			share := split.RankShare()
			if start.Steps[i].World = share.World; root.Ranks.PerRank != "" {
				start.Steps[i].Rank = &share.Rank
			}
		}
	}
	if options.State != nil { // resume gives it its place.
		return start, nil
	}
	if options.Epoch < 0 {
		return State{}, Errorf(PlanError, "the epoch is %d; it must be 0 or more", options.Epoch)
	}
	drawn := valueOr(options.DefaultSeed, root.DefaultSeed)
	if root.Ranks.Split {
		drawn = 0 // One rank's state must serve the others, so no seed can be a rank's own.
	}
	start.Seed, start.Epoch = valueOr(root.Options.Seed, drawn), options.Epoch
	return start, nil
}

// contentsOnce returns a function that samples at its first call, so that a run which is never asked
// for its state reads nothing. That call may come after the run, when the host may have freed its arrays.
func contentsOnce(root *Node, steps []*Node) func() []state.Contents {
	return sync.OnceValue(func() []state.Contents {
		pipeline := pipelineOf(steps)
		if root.tryRetain() {
			defer root.Release()
		} else {
			for i := range pipeline {
				pipeline[i].ValuesFreed = true
			}
		}
		return pipeline.Sample()
	})
}

// InnerFiles returns the function that gives Position.Files for a dataset which a function returned,
// or nil if that reads no files.
func InnerFiles(inner *Node) func() string {
	var listings []*state.Listing
	for _, n := range inner.Steps() {
		if n.Listing != nil {
			listings = append(listings, n.Listing)
		}
	}
	if listings == nil {
		return nil
	}
	return sync.OnceValue(func() string { return state.InnerFiles(listings) })
}
