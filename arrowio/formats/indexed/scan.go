package indexed

import (
	"context"
	"io"
	"math/bits"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A FileScan is one reading of one file, in order.
type FileScan struct {
	Context context.Context
	Memory  *mem.Account
	Files   *Files
	Limit   int
}

// Open opens a file to be read as a stream.
func (p *FileScan) Open(file *storage.File) (*storage.Reader, error) {
	reader, err := storage.Open(p.Context, *file)
	if err == nil {
		reader.Limit, reader.Memory = storage.Limit(p.Limit), p.Memory
	}
	return reader, err
}

// A Decompressor cuts a compressed file into parts, doing only the work that must be done in order.
type Decompressor interface {
	// Next returns the next part, or io.EOF.
	Next() (CompressedPart, error)
	Close()
}

// A CompressedPart is rows that are decompressed together.
type CompressedPart struct {
	Start formats.Checkpoint
	Rows  int

	// Load returns the rows, in memory that lasts until Release. Parts are loaded in parallel.
	Load    func(*Reader) (Part, error)
	Release func()
}

// Scan implements formats.Format. In a file that is not compressed, a checkpoint is a row's number.
func (c *Catalog) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	number := c.numbers[file.Path]
	s := &scanner{FileScan: FileScan{ctx, a, c.Files(ctx), c.Limit}, table: &c.Table, first: c.Starts[number], end: c.Starts[number+1]}
	var err error
	switch s.next = s.first; {
	case from != nil && (len(from) != 1 || from[0] < 0):
		err = formats.ErrCheckpoint
	case c.entries[number].Decompress != nil:
		s.decompressor, err = c.entries[number].Decompress(&s.FileScan, from)
	case from != nil && from[0] > s.end-s.first:
		err = formats.ErrCheckpoint
	case from != nil:
		s.next += from[0]
	}
	if err != nil {
		s.Files.Close()
		return nil, err
	}
	return s, nil
}

// Restarts implements formats.Restarter.
func (c *Catalog) Restarts(file storage.File) bool {
	entry := &c.entries[c.numbers[file.Path]]
	return entry.Decompress == nil || entry.Restarts
}

// Format returns c as a formats.Seeker, where it can be one.
func (c *Catalog) Format() formats.Format {
	if c.Compressed {
		return c
	}
	return seeker{c}
}

type seeker struct{ *Catalog }

func (c seeker) Groups(file storage.File) []int64 {
	number := c.numbers[file.Path]
	return []int64{c.Starts[number+1] - c.Starts[number]}
}

func (c seeker) ScanRecords(ctx context.Context, a *mem.Account, file storage.File, first, end int64) (formats.Scanner, error) {
	if first < 0 || first > end || end > c.Groups(file)[0] {
		return nil, formats.ErrCheckpoint
	}
	start := c.Starts[c.numbers[file.Path]]
	return &scanner{FileScan: FileScan{ctx, a, c.Files(ctx), c.Limit}, table: &c.Table, first: start, next: start + first, end: start + end}, nil
}

// blockBytes is about how much one job reads.
const blockBytes = 1 << 20

// BlockRows returns how many rows of a size one job should read.
func BlockRows(rowBytes int) int { return max(blockBytes/(rowBytes+16), 1) }

type scanner struct {
	FileScan
	table            *Table
	first, next, end int64
	decompressor     Decompressor
}

func (s *scanner) Next() (formats.Block, error) {
	if s.decompressor != nil {
		compressed, err := s.decompressor.Next()
		return &block{scanner: s, compressed: compressed}, err
	} else if s.next == s.end {
		return nil, io.EOF
	}
	n := min(int64(BlockRows(s.table.RowBytes())), s.end-s.next)
	b := &block{s, CompressedPart{Start: formats.Checkpoint{s.next - s.first}, Rows: int(n)}, s.next}
	s.next += n
	return b, nil
}

func (s *scanner) Close() {
	if s.decompressor != nil {
		s.decompressor.Close()
	}
	s.Files.Close()
}

type block struct {
	scanner    *scanner
	compressed CompressedPart
	first      int64
}

func (b *block) Start() formats.Checkpoint { return b.compressed.Start }

func (b *block) Decode(out formats.Sink) {
	s := b.scanner
	r, table := NewReader(s.Memory, s.Files, s.Limit), s.table
	defer r.Close()
	if r.Claimer = formats.ClaimerOf(out); b.compressed.Load != nil {
		part, err := b.compressed.Load(r)
		if table = (&Table{Type: table.Type, InMemory: true}); err == nil {
			err = table.Add(part)
		}
		if err != nil {
			out.Fail(err)
			return
		}
	}
	table.fetchRange(r, b.first, b.first+int64(b.compressed.Rows), out)
}

func (b *block) Release() {
	if b.compressed.Release != nil {
		b.compressed.Release()
	}
}

// fetchRange is Fetch for consecutive rows, which it passes on a block at a time.
func (t *Table) fetchRange(r *Reader, from, to int64, out formats.Sink) {
	// Batches mostly have a power of two of rows, and one that spans two blocks is copied once more.
	for step := int64(1) << (bits.Len(uint(BlockRows(t.RowBytes()))) - 1); from < to; from += step {
		if r.files != nil && r.files.ctx.Err() != nil {
			out.Fail(r.files.ctx.Err())
			return
		}
		end := min(from+step, to)
		if c, err := t.readRange(r, from, end); err == nil {
			out.Rows(c)
		} else {
			t.fetchAfter(err, r, consecutive(from, end), out)
		}
	}
}
