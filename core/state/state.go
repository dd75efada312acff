// Package state is the format of a saved state, and the checks that one fits the pipeline which loads it.
// docs/internals/states.md specifies both.
//
//  1. Every release reads the states of earlier ones, so no key, digest or choice of sample may change.
//  2. The checksum covers the JSON as this package writes it, so a new field must be omitted when empty.
//  3. A state's size, and the cost of taking one, do not grow with the data.
//  4. Contents are compared and times never are, since a job often resumes on a copy.
//
// Every error is worded for users, and means that the state cannot be used.
package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"headrace/arrowio/column"
)

// Version is the version of the format that this build writes.
const Version = 2

// A State is all that is needed to go on from one point of a run. P is the engine's position, which
// this package only stores.
type State[P any] struct {
	Version  int    `json:"version"`
	Seed     int64  `json:"seed"`
	Epoch    int64  `json:"epoch"`
	Finished bool   `json:"finished"`
	Steps    []Step `json:"steps"`
	Position *P     `json:"position"`

	// At an epoch's start, Ended may be the position at which the one before ended. A longer take goes on from there.
	Ended *P     `json:"ended,omitempty"`
	Edits []Edit `json:"edits,omitempty"` // That Position or Ended depends on, oldest first.

	Sketch [][]byte `json:"sketch,omitempty"` // Never written or used, but the checksum of a stored state covers it.
}

// A Step describes one of the steps that shape the output.
type Step struct {
	Identity string           `json:"step"`
	Argument string           `json:"argument,omitempty"` // The one that may change, if Identity is cut short.
	Files    Summary          `json:"files,omitzero"`
	Sizes    map[string]int64 `json:"sizes,omitempty"` // Of each file, if they are few. It only words errors.
	Contents Contents         `json:"contents,omitzero"`
	Returns  column.Declared  `json:"returns,omitzero"` // The type that its function's first result fixed.

	// Of split_by_rank. The rank is there only if the state is no other's.
	World int64  `json:"world_size,omitempty"`
	Rank  *int64 `json:"rank,omitempty"`
	Lanes int64  `json:"lanes,omitempty"`
}

// A refusal is an error in whole sentences.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// encode returns the state's JSON without its checksum, and that.
func (s *State[P]) encode() (text []byte, checksum string, err error) {
	text, err = json.Marshal(s)
	return text, fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)), err
}

// Text returns the JSON that Parse reads.
func (s *State[P]) Text() (string, error) {
	text, checksum, err := s.encode()
	return fmt.Sprintf(`%s,"checksum":%q}`, bytes.TrimSuffix(text, []byte("}")), checksum), err
}

// Parse reads a state's JSON, in any order of keys and with any spacing.
func Parse[P any](text []byte) (*State[P], error) {
	var sealed struct {
		State[P]
		Checksum string `json:"checksum"`
	}
	err := json.Unmarshal(text, &sealed)
	s := &sealed.State
	switch {
	case s.Version > Version:
		return nil, refuse("the state has format version %d, and this release reads up to %d. Upgrade Headrace.", s.Version, Version)
	case err != nil || s.Version < 1 || len(s.Steps) == 0 || s.Epoch < 0 || s.Epoch == 0 && s.Ended != nil:
		return nil, refuse("this is not a Headrace state. Pass what state_dict() returned, unchanged.")
	}
	if _, checksum, err := s.encode(); err != nil || checksum != sealed.Checksum {
		return nil, refuse("the state is damaged or has been edited: its checksum does not match. " +
			"Load it exactly as state_dict() returned it, or use set_epoch() to start an epoch afresh.")
	}
	return s, nil
}
