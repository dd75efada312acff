package formats

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Restarter is a Format, other than a Seeker, for which Scan may cost little from any checkpoint.
type Restarter interface {
	// Restarts reports whether it does in a file. The blocks must then be the same from any start.
	Restarts(file storage.File) bool
}

// ClaimerOf returns what a block must ask before it takes memory on the word of a header. A Sink that is
// a mem.Claimer ends the job if it refuses, so the block may report that as any other failure. A claim can
// wait, so the block must hold nothing then that another block waits for.
func ClaimerOf(out Sink) mem.Claimer {
	if claimer, ok := out.(mem.Claimer); ok {
		return claimer
	}
	return Unlimited{}
}

// Unlimited allows every claim.
type Unlimited struct{}

// Claim implements mem.Claimer.
func (Unlimited) Claim(int) error { return nil }

// A ColumnarBlock is a Block whose columns can be decoded apart, in the place of Decode.
type ColumnarBlock interface {
	Block

	// Len returns how many records the block has, if none of them is bad.
	Len() int

	// Field decodes one column, at most once. It is safe for concurrent use. If any column fails,
	// only Decode, in a new scan, can tell which records are bad.
	Field(i int) (column.Column, error)
}

// A TiedBlock is a Block that may share so much work with the next that two threads would only wait for
// each other.
type TiedBlock interface {
	// TiedToNext reports whether it does. There is then a next block.
	TiedToNext() bool
}
