package state

import (
	"cmp"
	"slices"

	"headrace/arrowio/column"
)

// checkLanes refuses the state of one rank's lanes on any rank that has others.
func checkLanes(was, is Step) error {
	if was.Rank == nil || was.World == is.World && is.Rank != nil && *was.Rank == *is.Rank {
		return nil
	}
	return refuse("the state has only the lanes of rank %d of %d, and this rank has others. Load what merge_states() "+
		"makes of the states of all %d ranks, or a loader's state_dict(all_ranks=True).", *was.Rank, was.World, was.World)
}

// Merge returns one state for those of all the ranks at one step, in any order. A rank may be there
// several times. overlay merges their positions, if those are of one step.
func Merge[P any](states []*State[P], overlay func([]*P) (*P, bool)) (*State[P], error) {
	if len(states) == 0 {
		return nil, refuse("there are no states to merge. Pass the state of every rank.")
	}
	first, positions, ends := states[0], make([]*P, len(states)), make([]*P, len(states))
	for i, other := range states {
		if err := checkSameRun(first, other, i); err != nil {
			return nil, err
		}
		positions[i], ends[i] = other.Position, other.Ended
	}
	merged := *first
	merged.Steps, merged.Position = slices.Clone(first.Steps), nil
	for i := range merged.Steps {
		if err := checkAllRanks(states, i); err != nil {
			return nil, err
		}
		step := &merged.Steps[i]
		step.Rank = nil
		for _, other := range states { // A rank may have failed to take a sample, or not have called a function yet.
			own := &other.Steps[i]
			step.Contents, step.Returns.Type = cmp.Or(step.Contents, own.Contents), wider(step.Returns.Type, own.Returns.Type)
		}
	}
	// Where an epoch has ended matters only to a longer take, so it is left out if the ranks differ on it.
	ofAll := func(ends []*P) *P {
		if end, agree := overlay(ends); agree && !slices.Contains(ends, nil) {
			return end
		}
		return nil
	}
	if merged.Ended = ofAll(ends); merged.Finished {
		merged.Position = ofAll(positions)
		return &merged, nil
	}
	var agree bool
	if merged.Position, agree = overlay(positions); !agree {
		return nil, refuse("the states were not taken at the same step. %s", takeTogether)
	}
	return &merged, nil
}

// wider returns the type that holds the results of two ranks, either of which may have had none.
func wider(a, b *column.Type) *column.Type {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b)
	}
	return cmp.Or(column.Widen(a, b), a)
}

const takeTogether = "Have every rank call state_dict() after the same number of batches."

// checkSameRun compares the first state with another, which has a place in the list.
func checkSameRun[P any](first, other *State[P], place int) error {
	for i := range max(len(first.Steps), len(other.Steps)) {
		switch a, b := stepAt(first.Steps, i), stepAt(other.Steps, i); {
		case a.Identity != b.Identity:
			return refuse("the states are of different pipelines: step %d is %s in state 0, and %s in state %d.",
				i+1, a.Identity, b.Identity, place)
		case a.Files != b.Files || a.Contents.differs(b.Contents):
			return refuse("the states are of different data: step %d, %s, has read other data in state %d than in state 0.",
				i+1, a.Identity, place)
		case a.World != b.World:
			return refuse("state 0 is from a world of %d ranks, and state %d from one of %d. Merge those of one job.",
				a.World, place, b.World)
		}
	}
	switch {
	case first.Seed != other.Seed:
		return refuse("state 0 has the seed %d, and state %d has %d. Give all ranks the same seed.", first.Seed, place, other.Seed)
	case first.Epoch != other.Epoch:
		return refuse("state 0 is of epoch %d, and state %d of epoch %d. %s", first.Epoch, place, other.Epoch, takeTogether)
	case first.Finished != other.Finished || !first.Finished && (first.Position == nil) != (other.Position == nil):
		return refuse("states 0 and %d were not taken at the same step. %s", place, takeTogether)
	}
	return nil
}

// checkAllRanks demands every rank's state, if a step gives each rank a position of its own.
func checkAllRanks[P any](states []*State[P], step int) error {
	present := map[int64]bool{}
	for _, s := range states {
		rank := s.Steps[step].Rank
		if rank == nil {
			return nil // That one serves them all.
		}
		present[*rank] = true
	}
	split := states[0].Steps[step]
	if split.Lanes == 0 {
		return refuse("each rank of this pipeline has a position of its own, and it has no lanes, so its states cannot " +
			"be merged. Give each rank its own state, or start the run with split_by_rank(lanes=...).")
	}
	for rank := range split.World {
		if !present[rank] {
			return refuse("the state of rank %d is missing. Pass the states of all %d ranks.", rank, split.World)
		}
	}
	return nil
}
