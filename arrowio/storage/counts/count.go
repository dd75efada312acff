// Package counts counts the records of files whose format does not say, and keeps the counts. On request it
// also finds and keeps the records' offsets.
//
// Every rank must arrive at the same count by itself. So damage in a file counts as the failed
// record that reading it gives, but trouble in reaching a file is an error.
package counts

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"syscall"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/storage/offsets"
)

// Counts are what one pass over a file found.
type Counts struct {
	Records int64 `json:"records"`

	// Each start is the number of a block's first record, and then that block's checkpoint.
	Starts [][]int64 `json:"starts"`

	// Checks has a checksum for each start, or is empty.
	Checks []uint32 `json:"checks,omitempty"`

	// Offsets describes the table of the records' offsets, if one has been written.
	Offsets *offsets.Summary `json:"offsets,omitempty"`

	// Damage is why the file ends early, and its last record. Such counts are never kept, since
	// a limit or the choice of columns may be the cause.
	Damage error `json:"-"`
}

// Before returns the nearest start up to a record. Its checkpoint is nil at the file's beginning.
func (c *Counts) Before(record int64) (first int64, from formats.Checkpoint) {
	if i := c.firstFrom(record + 1); i > 0 {
		return c.Starts[i-1][0], c.Starts[i-1][1:]
	}
	return 0, nil
}

// Beyond returns the checkpoint of the nearest start from a record on, or nil.
func (c *Counts) Beyond(record int64) formats.Checkpoint {
	if i := c.firstFrom(record); i < len(c.Starts) {
		return c.Starts[i][1:]
	}
	return nil
}

func (c *Counts) firstFrom(record int64) int {
	return sort.Search(len(c.Starts), func(i int) bool { return c.Starts[i][0] >= record })
}

func (c *Counts) valid() bool {
	previous := int64(0)
	for _, start := range c.Starts {
		if len(start) < 2 || start[0] <= previous || start[0] >= c.Records || slices.Min(start) < 0 {
			return false
		}
		previous = start[0]
	}
	return c.Records >= 0 && c.Records < maxRecords && (c.Offsets == nil || c.Offsets.Valid())
}

// maxRecords is more than one file can number, and keeps sums from overflowing.
const maxRecords = 1 << 40

// A watcher follows a scan. Either field may be nil.
type watcher struct {
	offsets *offsets.Writer
	reached func(offset int64)
}

// count scans a file, and keeps at most so many starts.
func count(ctx context.Context, a *mem.Account, f formats.Format, file storage.File, most int, w watcher) (*Counts, error) {
	c := scan(ctx, a, f, file, w)
	if errors.Is(c.Damage, formats.ErrCannotSeek) {
		return nil, c.Damage
	}
	if first := c; first.Damage != nil && !isSystemError(first.Damage) && ctx.Err() == nil {
		// Damage is found in the same place again. Trouble that a decoder has reworded seldom is.
		if c = scan(ctx, a, f, file, watcher{}); c.Damage != nil && c.Records != first.Records {
			return nil, c.Damage
		} else if c.Damage == nil && w.offsets != nil {
			return nil, first.Damage
		}
	}
	if isSystemError(c.Damage) {
		return nil, c.Damage
	}
	if stride := (len(c.Starts) + most - 1) / most; stride > 1 {
		kept := c.Starts[:0:0]
		for i := stride - 1; i < len(c.Starts); i += stride {
			kept = append(kept, c.Starts[i])
		}
		c.Starts = kept
	}
	return c, ctx.Err()
}

// isSystemError reports whether an error is the store's or the system's, and so says nothing of the data.
func isSystemError(err error) bool {
	return errors.As(err, new(*objectstore.Error)) || errors.As(err, new(syscall.Errno)) || errors.As(err, new(mem.OverLimit))
}

func scan(ctx context.Context, a *mem.Account, f formats.Format, file storage.File, w watcher) *Counts {
	c := &Counts{Starts: [][]int64{}}
	scanner, err := f.Scan(ctx, a, file, nil)
	if err == nil {
		defer scanner.Close()
		if locator, ok := scanner.(formats.Locator); ok && w.offsets != nil {
			err = locator.Locate()
		}
	}
	for err == nil {
		var block formats.Block
		if block, err = scanner.Next(); err != nil {
			break
		}
		var n int64
		if w.offsets != nil {
			err = block.(formats.LocatedBlock).Spans(func(span formats.Span) {
				w.offsets.Add(span)
				n++
			})
		} else {
			n, err = recordsIn(block)
		}
		if w.reached != nil {
			w.reached(block.Start()[0])
		}
		if c.Records > 0 && n > 0 {
			c.Starts = append(c.Starts, append([]int64{c.Records}, block.Start()...))
		}
		c.Records += n
		block.Release()
	}
	if !errors.Is(err, io.EOF) {
		c.Records, c.Damage = c.Records+1, err
	}
	return c
}

func recordsIn(block formats.Block) (int64, error) {
	if counted, ok := block.(formats.CountedBlock); ok {
		return int64(counted.Records()), nil
	}
	var sink countingSink
	block.Decode(&sink)
	return sink.records, sink.systemErr
}

type countingSink struct {
	records   int64
	systemErr error
}

func (s *countingSink) Rows(rows column.Column) {
	s.records += int64(rows.Len)
	rows.Release()
}

func (s *countingSink) Fail(err error) {
	if s.records++; isSystemError(err) {
		s.systemErr = err
	}
}

// sampleBytes is how much of each end of a file stands for its contents.
const sampleBytes = 64 << 10

// sample returns a checksum of a file's ends, which its copies share.
func sample(ctx context.Context, file storage.File) (string, error) {
	reader, err := storage.Open(ctx, file)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	ends := make([]byte, min(file.Size, 2*sampleBytes))
	head := len(ends)
	if file.Size > 2*sampleBytes {
		head = sampleBytes
		_, err = reader.ReadAt(ends[head:], file.Size-sampleBytes)
	}
	if err == nil {
		_, err = reader.ReadAt(ends[:head], 0)
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(ends)), err
}
