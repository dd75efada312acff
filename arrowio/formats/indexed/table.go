// Package indexed reads rows by number, in any order, from formats whose rows can be found without
// reading those before them. A format lists its parts and decodes runs of their rows. This package
// orders and merges the reads, keeps files open, and narrows a failure down to its row.
package indexed

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

// MaxRows bounds a table, and any array in it, so that arithmetic on rows cannot overflow.
const MaxRows = 1 << 40

// A Decoder reads the parts that are stored in one way. It is safe for concurrent use.
type Decoder interface {
	// Decode returns the runs' rows. Each run's source is one of parts, given by its Data.
	Decode(r *Reader, parts []any, runs []Run) (column.Column, error)
}

// A Part is rows that are stored together, such as a record batch.
type Part struct {
	Rows, Bytes int
	Decoder     Decoder // Parts whose decoders are equal are read in one call.
	Data        any
}

type failure struct{ error }

func (f *failure) Decode(*Reader, []any, []Run) (column.Column, error) {
	return column.Column{}, f.error
}

// Failed returns the part of one bad record, which stands for whatever could not be read.
func Failed(err error) Part { return Part{Rows: 1, Decoder: &failure{err}} }

// A Table is the rows of its parts, converted to one type.
type Table struct {
	Type     *column.Type
	InMemory bool // Rows cost the same in any order.

	parts []Part
	ends  []int64
	bytes int
}

// Add appends a part.
func (t *Table) Add(p Part) error {
	if p.Rows < 0 || int64(p.Rows) > MaxRows-t.Len() {
		return errors.New("there are more than 2^40 rows. Read fewer files at once")
	}
	if p.Rows > 0 {
		t.parts, t.ends, t.bytes = append(t.parts, p), append(t.ends, t.Len()+int64(p.Rows)), t.bytes+p.Bytes
	}
	return nil
}

// Len returns the number of rows.
func (t *Table) Len() int64 {
	if len(t.ends) == 0 {
		return 0
	}
	return t.ends[len(t.ends)-1]
}

// RowBytes returns the mean size of a row as it is stored.
func (t *Table) RowBytes() int { return t.bytes / int(max(t.Len(), 1)) }

// Sweep returns how many rows a shuffle should fetch at once, so that neighbours share a read.
func (t *Table) Sweep() int {
	if t.InMemory {
		// Each column is then read many times while it is in cache.
		return min(blockBytes/(t.RowBytes()+1), 1<<14)
	}
	rows := min(4*blockBytes/(t.RowBytes()+1), 1<<16)
	if columns := max(len(t.Type.Fields), 1); t.bytes/columns > rows*maxGapBytes*2 {
		return 0 // Even so many would lie too far apart.
	}
	return rows
}

// Fetch passes one record to out for each of rows, in their order.
func (t *Table) Fetch(r *Reader, rows []int64, out formats.Sink) {
	if len(rows) == 0 {
		return
	}
	var err error
	if len(rows) <= 1<<placeBits {
		var c column.Column
		r.left = r.limit
		if c, err = t.read(r, rows); err == nil {
			out.Rows(c)
			return
		}
	}
	t.fetchAfter(err, r, rows, out)
}

// fetchAfter narrows the failure to read some rows together down to those that cause it.
func (t *Table) fetchAfter(err error, r *Reader, rows []int64, out formats.Sink) {
	if len(rows) == 1 || storage.IsOutage(err) { // An outage ends the pass, so no row need be saved from it.
		for range rows {
			out.Fail(err)
		}
	} else if r.files == nil || r.files.ctx.Err() == nil {
		t.Fetch(r, rows[:len(rows)/2], out)
		t.Fetch(r, rows[len(rows)/2:], out)
	} else {
		out.Fail(r.files.ctx.Err())
	}
}

func (t *Table) read(r *Reader, rows []int64) (column.Column, error) {
	// Sorting costs a second copy, and pays only where it brings reads together.
	if t.InMemory || t.Sweep() == 0 || slices.IsSorted(rows) {
		return t.readInOrder(r, rows)
	}
	sorted, picks := SortRows(rows, t.Len())
	c, err := t.readInOrder(r, sorted)
	if err != nil {
		return c, err
	}
	defer c.Release()
	return column.Gather(r.Memory, []*column.Column{&c}, picks), nil
}

// readRange reads consecutive rows, within a budget of their own.
func (t *Table) readRange(r *Reader, from, to int64) (column.Column, error) {
	r.left = r.limit
	index, _ := slices.BinarySearch(t.ends, from+1)
	if to > t.ends[index] {
		return t.readInOrder(r, consecutive(from, to))
	}
	part := &t.parts[index]
	first := t.ends[index] - int64(part.Rows)
	return t.decode(r, []group{{decoder: part.Decoder, parts: []any{part.Data}, runs: []Run{{0, int(from - first), int(to - first)}}}}, nil)
}

func consecutive(from, to int64) []int64 {
	rows := make([]int64, to-from)
	for i := range rows {
		rows[i] = from + int64(i)
	}
	return rows
}

// A group is the runs that one decoder is given.
type group struct {
	decoder Decoder
	parts   []any
	runs    []Run
	rows    int
}

func (t *Table) readInOrder(r *Reader, rows []int64) (column.Column, error) {
	type place struct{ group, source int }
	var groups []group
	var order []Run // Of the groups' rows.
	places := map[int]place{}
	for len(rows) > 0 {
		index, _ := slices.BinarySearch(t.ends, rows[0]+1)
		part := &t.parts[index]
		at, known := places[index]
		if !known {
			if at.group = slices.IndexFunc(groups, func(g group) bool { return g.decoder == part.Decoder }); at.group < 0 {
				at.group, groups = len(groups), append(groups, group{decoder: part.Decoder})
			}
			g := &groups[at.group]
			at.source, g.parts = len(g.parts), append(g.parts, part.Data)
			places[index] = at
		}
		g, first, n := &groups[at.group], t.ends[index]-int64(part.Rows), 0
		for n < len(rows) && uint64(rows[n]-first) < uint64(part.Rows) {
			from, size := rows[n], 1
			for n+size < len(rows) && rows[n+size] == from+int64(size) && rows[n+size] < t.ends[index] {
				size++
			}
			if n += size; g.runs == nil && n < len(rows) && rows[n] != from+int64(size) {
				g.runs = make([]Run, 0, len(rows))
			}
			g.runs = append(g.runs, Run{at.source, int(from - first), int(from-first) + size})
		}
		order, g.rows, rows = Append(order, at.group, g.rows, g.rows+n), g.rows+n, rows[n:]
	}
	return t.decode(r, groups, order)
}

func (t *Table) decode(r *Reader, groups []group, order []Run) (column.Column, error) {
	columns := make([]*column.Column, len(groups))
	for i, g := range groups {
		stored, err := g.decoder.Decode(r, g.parts, g.runs)
		if err != nil {
			return column.Column{}, err
		}
		whole := column.AddMissingFields(r.Memory, &stored, t.Type)
		stored.Release()
		converted, err := column.Convert(r.Memory, &whole, t.Type)
		if whole.Release(); err != nil || len(groups) == 1 {
			return converted, err
		}
		defer converted.Release()
		columns[i] = &converted
	}
	var picks []column.Pick
	for _, run := range order {
		for row := run.From; row < run.To; row++ {
			picks = append(picks, column.PickOf(run.Source, row))
		}
	}
	return column.Gather(r.Memory, columns, picks), nil
}
