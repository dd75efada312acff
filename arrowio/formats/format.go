// Package formats is the contract between a file format and the one reader that serves them all.
//
// A format only turns the bytes of one file into rows. Listing, file order, read-ahead, parallelism,
// resuming and naming the file in errors are the reader's.
package formats

import (
	"context"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Format reads files whose records all get one type. It is safe for concurrent use.
type Format interface {
	// Type returns the type of a record, a dict.
	Type() *column.Type

	// Scan opens a file at the start of one of its blocks, or at its beginning if from is nil.
	Scan(ctx context.Context, a *mem.Account, file storage.File, from Checkpoint) (Scanner, error)
}

// A Namer is a Format whose records have better names than their numbers.
type Namer interface {
	// Name returns words such as `sample "n01/0412"`, or "" if it finds none. It is called only
	// to word an error, so it may read the file again.
	Name(file storage.File, record int64) string
}

// A Retyped is a Format whose type is not the one that saved states know its records by.
type Retyped interface{ TypeInStates() *column.Type }

// A Checkpoint is whatever a format needs in order to resume at a block, such as a byte offset and
// a line number. Iterator states store it, so its meaning is fixed, and Scan must validate it.
type Checkpoint []int64

// A Scanner cuts one file into blocks. It does only the work that must be done in order.
type Scanner interface {
	// Next returns the next block, or io.EOF after the last. Any other error ends the file and
	// counts as one failed record. It names the cause and the cure, but not the file.
	Next() (Block, error)

	// Close is called once every block has been decoded or released.
	Close()
}

// A Stopper is a Scanner that has to read a block in order to cut it, so it is told where to end.
type Stopper interface {
	// StopAt makes Next give io.EOF in the place of any block that would start at or after a
	// checkpoint. The last block may still have records from beyond it.
	StopAt(Checkpoint)
}

// A Block is a run of whole records, of a few megabytes at most where the format allows.
type Block interface {
	// Start returns the checkpoint from which Scan gives this block's records and all later ones.
	Start() Checkpoint

	// Decode passes the records to out, in order. Blocks are decoded in parallel.
	Decode(out Sink)

	// Release frees the block, whether or not it was decoded.
	Release()
}

// A CountedBlock is a Block that knows how many records it has, good or bad, without decoding them.
type CountedBlock interface{ Records() int }

// A Sink receives a block's records.
type Sink interface {
	// Rows consumes good records, of the format's type.
	Rows(column.Column)

	// Fail stands for one bad record. The error names the cause and the cure.
	Fail(error)
}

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
