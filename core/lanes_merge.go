package core

import (
	"slices"

	"headrace/core/state"
)

// MergeStates returns the state that restores any rank of any world, given those of all the ranks of
// one world at one step.
func MergeStates(states []*State) (*State, error) {
	merged, err := state.Merge(states, mergePositions)
	return merged, asStateError(err)
}

// mergePositions lays positions over each other. They may differ only where some have nil, as ranks
// have for each other's lanes.
func mergePositions(positions []*Position) (_ *Position, agree bool) {
	positions = slices.DeleteFunc(slices.Clone(positions), func(p *Position) bool { return p == nil })
	if len(positions) == 0 {
		return nil, true
	}
	first := positions[0]
	for _, other := range positions[1:] {
		if !slices.Equal(other.Counts, first.Counts) || len(other.Inputs) != len(first.Inputs) {
			return nil, false
		}
	}
	merged, inputs := &Position{Counts: first.Counts, Files: first.Files, Saved: first.Saved}, make([]*Position, len(positions))
	for i := range first.Inputs {
		for k, p := range positions {
			inputs[k] = p.Inputs[i]
		}
		input, agree := mergePositions(inputs)
		if !agree {
			return nil, false
		}
		merged.Inputs = append(merged.Inputs, input)
	}
	return merged, true
}
