package core

import (
	"encoding/json"
	"fmt"
	"strings"

	"headrace/arrowio/column"
)

// StateVersion is the version of the state format that this build writes.
const StateVersion = 1

// A State is all that is needed to go on from one point of a run.
type State struct {
	Version  int         `json:"version"`
	Seed     int64       `json:"seed"`
	Epoch    int64       `json:"epoch"`
	Finished bool        `json:"finished"`
	Steps    []StateStep `json:"steps"`
	Position *Position   `json:"position"`
}

// A StateStep describes one of the steps that shape the output.
type StateStep struct {
	Step    string          `json:"step"`
	Returns column.Declared `json:"returns,omitzero"` // The step's Signature.
}

// ParseState reads a state's JSON.
func ParseState(text []byte) (*State, error) {
	var state State
	err := json.Unmarshal(text, &state)
	switch {
	case state.Version > StateVersion:
		return nil, Errorf(StateError, "the state has format version %d, and this release reads up to %d. "+
			"Upgrade Headrace.", state.Version, StateVersion)
	case err != nil || state.Version < 1 || len(state.Steps) == 0 || state.Epoch < 0:
		return nil, Errorf(StateError, "this is not a Headrace state. Pass what state_dict() returned, unchanged.")
	}
	return &state, nil
}

func shapingSteps(root *Node) (steps []*Node) {
	for _, n := range root.Steps() {
		if n.Identity != "" {
			steps = append(steps, n)
		}
	}
	return steps
}

// abridge keeps states small, and still tells long identities apart.
func abridge(identity string) string {
	const longest = 160
	if len(identity) <= longest {
		return identity
	}
	return fmt.Sprintf("%s... #%016x", strings.ToValidUTF8(identity[:longest], ""), HashText(identity))
}

// check returns a StateError that says how the state's pipeline differs from root.
func (s *State) check(root *Node) error {
	const cure = "A state resumes only the pipeline and files that saved it; use set_epoch() to start an epoch afresh."
	steps := shapingSteps(root)
	for i := range max(len(steps), len(s.Steps)) {
		saved, now := "absent", "absent"
		if i < len(s.Steps) {
			saved = s.Steps[i].Step
		}
		if i < len(steps) {
			now = abridge(steps[i].Identity)
		}
		if saved != now {
			return Errorf(StateError, "step %d was %s when the state was saved, and is now %s. %s", i+1, saved, now, cure)
		}
	}
	if seed := root.Options.Seed; seed != nil && *seed != s.Seed && root.RandomSteps > 0 {
		return Errorf(StateError, "the seed was %d when the state was saved, and is now %d. %s", s.Seed, *seed, cure)
	}
	return nil
}
