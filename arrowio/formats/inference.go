package formats

import (
	"context"
	"encoding/json"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A format whose files declare no types takes them in two steps. A sample gives the first types, which saved
// states know the records by, since it is the same wherever the files lie and whether or not they have an index.
// Observations of whole files then widen those types, where they would not hold every record.

// An Observer reads whole files, for what their values show of the records' types.
type Observer interface {
	// Assumptions words all that an observation depends on, other than its file and the arguments that decide what
	// a record is. A stored observation is used only under the same ones.
	Assumptions() string

	// Observe returns what a file shows, up to any error. Indices store it, so its form can change only with Assumptions.
	Observe(ctx context.Context, a *mem.Account, file storage.File, threads int) (json.RawMessage, error)
}

// A Survey returns the observation of each of a reader's files, or nil for one that cannot be had at a fair cost.
type Survey func(Observer) ([]json.RawMessage, error)

// SampleOnly is the Survey that observes no file.
func SampleOnly(Observer) ([]json.RawMessage, error) { return nil, nil }

// An Inferrer is a Format whose types come from its files' values.
type Inferrer interface {
	Format
	Observer
	Retyped

	// Widened reports whether the records have another type than the sample's first values gave them.
	Widened() bool
}

// A Misfit is the failure of a sound record, which the inferred types cannot hold. Skipping it would lose
// good data, so it ends the pass.
type Misfit struct{ Err error }

func (m Misfit) Error() string {
	return m.Err.Error() + ". Or call write_index() on the reader once and build the dataset anew, which takes the types from every record"
}

func (m Misfit) Unwrap() error { return m.Err }
