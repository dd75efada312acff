// Package formats is the contract between a file format and the one reader that serves them all.
//
// A format only turns the bytes of one file into rows. Listing, file order, read-ahead, parallelism,
// resuming and naming the file in errors are the reader's.
//
//	Format.Scan -> Scanner.Next -> Block.Decode -> Sink
//	one file       in order        in parallel
//
// A format keeps four rules:
//
//  1. Every record reaches the Sink once, in order, as a row or as a failure.
//  2. A scan from a block's Start gives exactly the records from that block on.
//  3. No file can cause a panic, or an allocation on the word of a size that was not checked.
//  4. Once its blocks are released and it is closed, a scanner holds no memory.
//
// formattest.Read checks a file against the second and the fourth. The interfaces in optional.go are
// for a format that can do more.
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

// A Block is a run of whole records, of a few megabytes at most where the format allows.
type Block interface {
	// Start returns the checkpoint from which Scan gives this block's records and all later ones.
	Start() Checkpoint

	// Decode passes the records to out, in order. Blocks are decoded in parallel.
	Decode(out Sink)

	// Release frees the block, whether or not it was decoded.
	Release()
}

// A Sink receives a block's records.
type Sink interface {
	// Rows consumes good records, of the format's type.
	Rows(column.Column)

	// Fail stands for one bad record. The error names the cause and the cure.
	Fail(error)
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
