package core

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"headrace/arrowio/column"
	"headrace/core/random"
)

// StateVersion is the version of the state format that this build writes.
const StateVersion = 2

// A State is all that is needed to go on from one point of a run. docs/resume.md specifies it. The
// checksum covers this JSON as it is written, so a field that is added must be omitted when empty.
type State struct {
	Version  int         `json:"version"`
	Seed     int64       `json:"seed"`
	Epoch    int64       `json:"epoch"`
	Finished bool        `json:"finished"`
	Steps    []StateStep `json:"steps"`
	Position *Position   `json:"position"`
	Sketch   [][]byte    `json:"sketch,omitempty"` // Of all the steps' files.
}

// A StateStep describes one of the steps that shape the output.
type StateStep struct {
	Step     string          `json:"step"`
	Files    Summary         `json:"files,omitzero"`
	Contents Contents        `json:"contents,omitzero"`
	Returns  column.Declared `json:"returns,omitzero"` // The step's ResultType.

	// Of split_by_rank. The rank is there only if the state is no other's.
	World int64  `json:"world_size,omitempty"`
	Rank  *int64 `json:"rank,omitempty"`
}

// encode returns the state's JSON without its checksum, and that.
func (s *State) encode() (text []byte, checksum string, err error) {
	text, err = json.Marshal(s)
	return text, fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)), err
}

// Text returns the JSON that ParseState reads.
func (s *State) Text() (string, error) {
	text, checksum, err := s.encode()
	return fmt.Sprintf(`%s,"checksum":%q}`, bytes.TrimSuffix(text, []byte("}")), checksum), err
}

// ParseState reads a state's JSON, in any order of keys and with any spacing.
func ParseState(text []byte) (*State, error) {
	var sealed struct {
		State
		Checksum string `json:"checksum"`
	}
	err := json.Unmarshal(text, &sealed)
	state := &sealed.State
	switch {
	case state.Version > StateVersion:
		return nil, Errorf(StateError, "the state has format version %d, and this release reads up to %d. "+
			"Upgrade Headrace.", state.Version, StateVersion)
	case err != nil || state.Version < 1 || len(state.Steps) == 0 || state.Epoch < 0:
		return nil, Errorf(StateError, "this is not a Headrace state. Pass what state_dict() returned, unchanged.")
	}
	if _, checksum, err := state.encode(); err != nil || checksum != sealed.Checksum {
		return nil, Errorf(StateError, "the state is damaged or has been edited: its checksum does not match. "+
			"Load it exactly as state_dict() returned it, or use set_epoch() to start an epoch afresh.")
	}
	return state, nil
}

func shapingSteps(root *Node) (steps []*Node) {
	for _, n := range root.Steps() {
		if n.Identity != "" {
			steps = append(steps, n)
		}
	}
	return steps
}

// blankState returns the part of a state that is the same in every run of some steps.
func blankState(steps []*Node) State {
	state := State{Version: StateVersion, Steps: make([]StateStep, len(steps))}
	var files sketch
	for i, n := range steps {
		if state.Steps[i].Step = abridge(n.Identity); n.Listing != nil {
			state.Steps[i].Files = n.Listing.Summary
			files.add(&n.Listing.sketch, i)
		}
	}
	if files != (sketch{}) {
		state.Sketch = files.cells()
	}
	return state
}

// abridge keeps states small, and still tells long identities apart.
func abridge(identity string) string {
	const longest = 160
	if len(identity) <= longest {
		return strings.ToValidUTF8(identity, "")
	}
	return fmt.Sprintf("%s... #%016x", strings.ToValidUTF8(identity[:longest], ""), random.HashText(identity))
}

const stateCure = "A state resumes only the pipeline and files that saved it; use set_epoch() to start an epoch afresh."

// checkSteps returns a StateError that says how s differs from now, the blank state of steps.
func (s *State) checkSteps(now *State, steps []*Node) error {
	for i := range max(len(now.Steps), len(s.Steps)) {
		was, is := s.step(i), now.step(i)
		// Files come first, since other files may be why a reader's type is another.
		if was.Files != is.Files && was.Files.Count > 0 && is.Files.Count > 0 {
			saved, present, difference := sketchOf(s.Sketch), sketchOf(now.Sketch), sketch{}
			difference.add(&saved, -i)
			difference.add(&present, -i)
			return Errorf(StateError, "the files of step %d, %s, have changed since the state was saved: %s. %s",
				i+1, steps[i].Name, steps[i].Listing.changes(was.Files, difference), stateCure)
		}
		if was.Step != is.Step || was.Files != is.Files {
			return Errorf(StateError, "step %d was %s when the state was saved, and is now %s. %s", i+1, was.Step, is.Step, stateCure)
		}
	}
	return nil
}

func (s *State) step(i int) StateStep {
	if i < len(s.Steps) {
		return s.Steps[i]
	}
	return StateStep{Step: "absent"}
}

func (s *State) checkSeed(root *Node) error {
	if seed := root.Options.Seed; seed != nil && *seed != s.Seed && root.RandomSteps > 0 {
		return Errorf(StateError, "the seed was %d when the state was saved, and is now %d. %s", s.Seed, *seed, stateCure)
	}
	return nil
}

func startingState(root *Node, steps []*Node, start RunOptions) (State, error) {
	if root.NeedsSeed != "" && root.Options.Seed == nil {
		return State{}, Errorf(PlanError, "%s", root.NeedsSeed)
	}
	state := blankState(steps)
	state.noteShares(steps, &root.Ranks)
	if saved := start.State; saved != nil {
		state.Seed, state.Epoch, state.Finished, state.Position = saved.Seed, saved.Epoch, saved.Finished, saved.Position
		return state, cmp.Or(saved.checkSteps(&state, steps), saved.checkSeed(root), saved.checkShares(&state, &root.Ranks))
	}
	if start.Epoch < 0 {
		return State{}, Errorf(PlanError, "the epoch is %d; it must be 0 or more", start.Epoch)
	}
	drawn := valueOr(start.DefaultSeed, root.DefaultSeed)
	if root.Ranks.Split {
		drawn = 0 // One rank's state must serve the others, so no seed can be a rank's own.
	}
	state.Seed, state.Epoch = valueOr(root.Options.Seed, drawn), start.Epoch
	return state, nil
}
