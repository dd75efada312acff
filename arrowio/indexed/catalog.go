package indexed

import (
	"context"
	"errors"
	"fmt"
	"io"

	"headrace/arrowio/column"
	"headrace/arrowio/format"
	"headrace/arrowio/mem"
	"headrace/arrowio/store"
)

// An Entry is what a format found in one file.
type Entry struct {
	// Fields are the columns to read, or nil if the file is too damaged to tell. A field that can
	// hold only nulls has no type.
	Fields []column.Field
	Parts  []Part

	// Unpack is set, in the place of Parts, if the file is compressed. Rows is then its count of
	// records, or -1 if it takes a pass to know.
	Unpack func(s *Pass, from format.Checkpoint) (Unpacker, error)
	Rows   int64

	Damage error // What stands in the way of the rest of the file, after Parts.
}

// A FileError is about the contents of a file, as against the arguments that it is read with.
type FileError struct{ error }

// A Catalog is a format that has seen all its files. Unless one is compressed, they make one Table.
type Catalog struct {
	Table      Table
	Starts     []int64 // The first row of each file in Table, and its end.
	Compressed bool
	Rows       int64   // Or -1.
	Damage     []error // Each names its file.
	Limit      int

	numbers map[string]int
	entries []Entry
}

// newCatalog gives the files' columns one type each, matching them by name.
func newCatalog(files []store.File, entries []Entry, limit int) (*Catalog, error) {
	c := &Catalog{Limit: limit, Starts: []int64{0}, numbers: map[string]int{}, entries: entries}
	counted, readable := true, false
	for i, e := range entries {
		c.numbers[files[i].Path] = i
		if e.Damage != nil {
			c.Damage = append(c.Damage, FileError{fmt.Errorf("%s: %w", files[i].Path, e.Damage)})
		}
		readable = readable || e.Fields != nil && (e.Damage == nil || len(e.Parts) > 0 || e.Unpack != nil)
		if e.Unpack != nil {
			c.Compressed, c.Rows, counted = true, c.Rows+e.Rows, counted && e.Rows >= 0
		} else if e.Damage != nil {
			e.Parts = append(e.Parts, Failed(e.Damage))
		}
		for _, part := range e.Parts {
			if err := c.Table.Add(part); err != nil {
				return nil, FileError{fmt.Errorf("%s: %w", files[i].Path, err)}
			}
		}
		entries[i].Parts, c.Starts = nil, append(c.Starts, c.Table.Len())
	}
	if !readable {
		return nil, c.Damage[0]
	}
	if c.Rows += c.Table.Len(); !counted {
		c.Rows = -1
	}
	var err error
	c.Table.Type, err = commonType(files, entries)
	return c, err
}

// Type implements format.Format.
func (c *Catalog) Type() *column.Type { return c.Table.Type }

// A Pass is one reading of one file, in order.
type Pass struct {
	Context context.Context
	Memory  *mem.Account
	Files   *Files
	Limit   int
}

// An Unpacker cuts a compressed file into units, doing only the work that must be done in order.
type Unpacker interface {
	// Next returns the next unit, or io.EOF.
	Next() (Unit, error)
	Close()
}

// A Unit is rows that are decompressed together.
type Unit struct {
	Start format.Checkpoint
	Rows  int

	// Load returns the rows, in memory that lasts until Release. Units are loaded in parallel.
	Load    func(*Reader) (Part, error)
	Release func()
}

// ErrCheckpoint reports a checkpoint that no pass over the file could have given.
var ErrCheckpoint = errors.New("the saved position does not fit the file. Load a state into the pipeline that saved it")

// Scan implements format.Format. In a file that is not compressed, a checkpoint is a row's number.
func (c *Catalog) Scan(ctx context.Context, a *mem.Account, file store.File, from format.Checkpoint) (format.Scanner, error) {
	number := c.numbers[file.Path]
	s := &scanner{Pass: Pass{ctx, a, NewFiles(ctx), c.Limit}, table: &c.Table, first: c.Starts[number], end: c.Starts[number+1]}
	var err error
	switch s.next = s.first; {
	case from != nil && (len(from) != 1 || from[0] < 0):
		err = ErrCheckpoint
	case c.entries[number].Unpack != nil:
		s.unpacker, err = c.entries[number].Unpack(&s.Pass, from)
	case from != nil && from[0] > s.end-s.first:
		err = ErrCheckpoint
	case from != nil:
		s.next += from[0]
	}
	if err != nil {
		s.Files.Close()
		return nil, err
	}
	return s, nil
}

// blockBytes is about how much one job reads.
const blockBytes = 1 << 20

// BlockRows returns how many rows of a size one job should read.
func BlockRows(rowBytes int) int { return max(blockBytes/(rowBytes+16), 1) }

type scanner struct {
	Pass
	table            *Table
	first, next, end int64
	unpacker         Unpacker
}

func (s *scanner) Next() (format.Block, error) {
	if s.unpacker != nil {
		unit, err := s.unpacker.Next()
		return &block{scanner: s, unit: unit}, err
	} else if s.next == s.end {
		return nil, io.EOF
	}
	n := min(int64(BlockRows(s.table.RowBytes())), s.end-s.next)
	b := &block{s, Unit{Start: format.Checkpoint{s.next - s.first}, Rows: int(n)}, s.next}
	s.next += n
	return b, nil
}

func (s *scanner) Close() {
	if s.unpacker != nil {
		s.unpacker.Close()
	}
	s.Files.Close()
}

type block struct {
	scanner *scanner
	unit    Unit
	first   int64
}

func (b *block) Start() format.Checkpoint { return b.unit.Start }

func (b *block) Decode(out format.Sink) {
	s := b.scanner
	r, table := NewReader(s.Memory, s.Files, s.Limit), s.table
	defer r.Close()
	if b.unit.Load != nil {
		part, err := b.unit.Load(r)
		if table = (&Table{Type: table.Type, InMemory: true}); err == nil {
			err = table.Add(part)
		}
		if err != nil {
			out.Fail(err)
			return
		}
	}
	table.FetchRange(r, b.first, b.first+int64(b.unit.Rows), out)
}

func (b *block) Release() {
	if b.unit.Release != nil {
		b.unit.Release()
	}
}

// FetchRange is Fetch for consecutive rows, which it passes on a block at a time.
func (t *Table) FetchRange(r *Reader, from, to int64, out format.Sink) {
	rows := make([]int64, min(int64(BlockRows(t.RowBytes())), to-from))
	for ; from < to; from += int64(len(rows)) {
		if r.files != nil && r.files.ctx.Err() != nil {
			out.Fail(r.files.ctx.Err())
			return
		}
		rows = rows[:min(int64(len(rows)), to-from)]
		for i := range rows {
			rows[i] = from + int64(i)
		}
		t.Fetch(r, rows, out)
	}
}
