package formats

import (
	"context"
	"errors"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A RandomAccess is a Format whose records can be read one by one, once a scan has found where they lie.
// Its scanners are Locators.
//
// DecodeRecords is only a fast path. A record that it fails, or whose Check differs, is read again by a
// scan, which has the last word. So a format fails whatever it cannot judge from a record's own bytes.
type RandomAccess interface {
	Format

	// RecordLimit returns max_record_bytes.
	RecordLimit() storage.Limit

	// CheckRecord returns the Check of the span that some bytes were read from, if they are still that record's.
	CheckRecord(record []byte) uint32

	// DecodeRecords passes each of some records to out, in order. It borrows them.
	DecodeRecords(ctx context.Context, a *mem.Account, records *Records, out Sink)
}

// Records are the stored bytes of records from any files, one after another.
type Records struct {
	Data  mem.Buffer
	Ends  []int // Of each in Data.
	Files []*storage.File
	Spare bool // Data has the capacity for SpareBytes more. The decoder may overwrite those, and Data too.
}

// SpareBytes is enough for a parser of text to load whole words at the last record's end.
const SpareBytes = 64

// Start returns where a record begins in Data.
func (r *Records) Start(i int) int {
	if i == 0 {
		return 0
	}
	return r.Ends[i-1]
}

// A Locator is a Scanner that can tell where its records lie.
type Locator interface {
	// Locate makes the blocks that follow LocatedBlocks, or returns ErrCannotSeek.
	Locate() error
}

// A LocatedBlock is a Block of a Locator.
type LocatedBlock interface {
	// Spans calls visit for each record, good or bad. It must come before Decode. It may return ErrCannotSeek.
	Spans(visit func(Span)) error
}

// A Span is where one record lies in its file. It is later read with whatever comes before the next one.
type Span struct {
	Offset int64
	End    int64    // It is one past the file's size if the file lacks its last line end.
	From   [2]int64 // The checkpoint from which a scan gives this record first. A second number of 0 is none.
	Check  uint32
}

// CheckpointOf returns the checkpoint that a Span's From stands for.
func CheckpointOf(from [2]int64) Checkpoint {
	if from[1] == 0 {
		return from[:1]
	}
	return from[:]
}

// ErrCannotSeek reports a file whose records cannot be read one by one, as in a compressed one.
var ErrCannotSeek = errors.New("its records cannot be read one by one")

// ErrNeedsScan is the failure of a record that DecodeRecords cannot judge.
var ErrNeedsScan = errors.New("the record must be read by a scan")
