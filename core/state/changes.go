package state

import (
	"math"
	"strconv"
	"strings"
)

// A Kind is a kind of argument that may change between a state and the run that loads it.
type Kind int

// The kinds. A step's identity has at most one such argument.
const (
	Fixed     Kind = iota
	Length         // A count of elements, or -1 for all. It may grow.
	BatchSize      // A count of elements.
	Weights        // Any text. It changes only when that is asked for.
)

// An Adjustable is a step's identity, cut around the argument that may change.
type Adjustable struct {
	Kind                 Kind
	Before, Value, After string
}

// Allowed is the changes that the user has asked for.
type Allowed struct {
	NewWeights bool
	AddedFiles bool
}

// A Change is a step whose Adjustable had another value when a state was saved.
type Change struct {
	Step int
	Kind Kind
	Was  string
}

// mostGuessedSize bounds the search for a batch size that version 1 cut from a long identity.
const mostGuessedSize = 1 << 16

// savedValue returns the argument of a saved step, if that differs from a in nothing else.
func (a Adjustable) savedValue(saved *Step) (string, bool) {
	fits := func(value string) bool { return abridge(a.Before+value+a.After) == saved.Identity }
	if saved.Argument != "" {
		return saved.Argument, fits(saved.Argument)
	}
	if len(saved.Identity) <= longestIdentity {
		value := strings.TrimSuffix(strings.TrimPrefix(saved.Identity, a.Before), a.After)
		return value, fits(value)
	}
	for size := 1; a.Kind == BatchSize && size <= mostGuessedSize; size++ {
		if value := strconv.Itoa(size); fits(value) {
			return value, true
		}
	}
	return "", false
}

// Changes lists the steps that differ from saved ones in an adjustable argument alone, and gives
// those the identities that they have now.
func (p Pipeline) Changes(saved []Step) (changes []Change) {
	for i, step := range p[:min(len(p), len(saved))] {
		now := abridge(step.Identity)
		if step.Adjustable.Kind == Fixed || saved[i].Identity == now {
			continue
		}
		if was, ok := step.Adjustable.savedValue(&saved[i]); ok {
			changes, saved[i].Identity = append(changes, Change{i, step.Adjustable.Kind, was}), now
		}
	}
	return changes
}

// CheckChange refuses a change that no pipeline can take, or that has not been asked for.
func (p Pipeline) CheckChange(c Change, allowed Allowed) error {
	switch {
	case c.Kind == Length && count(p[c.Step].Adjustable.Value) < count(c.Was):
		return p.Refuse(c, "It may grow on resume, but not shrink")
	case c.Kind == Weights && !allowed.NewWeights:
		return refuse("%s. To go on with the new weights, pass new_weights=True to load_state_dict(), or that option in C.", p.word(c))
	}
	return nil
}

func count(text string) int64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		return n
	}
	return math.MaxInt64
}

// Refuse returns the error for a change that has no plain meaning. why is a sentence without its full stop.
func (p Pipeline) Refuse(c Change, why string) error {
	return refuse("%s. %s. Undo the change, or use set_epoch() to start an epoch afresh.", p.word(c), why)
}

func (p Pipeline) word(c Change) string {
	a := p[c.Step].Adjustable
	return wordDifference(c.Step, abridge(a.Before+c.Was+a.After), abridge(p[c.Step].Identity))
}
