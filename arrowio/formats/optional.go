package formats

import (
	"context"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Namer is a Format whose records have better names than their numbers.
type Namer interface {
	// Name returns words such as `sample "n01/0412"`, or "" if it finds none. It is called only
	// to word an error, so it may read the file again.
	Name(file storage.File, record int64) string
}

// A Retyped is a Format whose type is not the one that saved states know its records by.
type Retyped interface{ TypeInStates() *column.Type }

// A Stopper is a Scanner that has to read a block in order to cut it, so it is told where to end.
type Stopper interface {
	// StopAt makes Next give io.EOF in the place of any block that would start at or after a
	// checkpoint. The last block may still have records from beyond it.
	StopAt(Checkpoint)
}

// A CountedBlock is a Block that knows how many records it has, good or bad, without decoding them.
type CountedBlock interface{ Records() int }

// A Seeker is a Format that knows how many records each file has, and can start at any of them.
// Its checkpoints are one number: that of the block's first record.
type Seeker interface {
	Format

	// Groups returns the counts of a file's runs of records that are stored apart, in order.
	// shuffle_files permutes these. A file that is known to be unreadable has one failed record.
	Groups(file storage.File) []int64

	// ScanRecords is Scan for records first to end.
	ScanRecords(ctx context.Context, a *mem.Account, file storage.File, first, end int64) (Scanner, error)
}

// A Restarter is a Format, other than a Seeker, for which Scan may cost little from any checkpoint.
type Restarter interface {
	// Restarts reports whether it does in a file. The blocks must then be the same from any start.
	Restarts(file storage.File) bool
}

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
