package core

import (
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// DeferredColumns stand for a chunk's data: rows of a dict of fixed-width columns that have not been made
// yet, so that the next step can make each just when it has room for it in cache. Its Data has a type
// and a length, and no children.
//
//  1. A column is made once, for all the slices of the chunk, and each slice takes it at most once.
//  2. Making one may fail. The rows are then not the elements that they seemed to be, and the
//     step must read its input again, with nothing deferred.
type DeferredColumns struct {
	*deferredRows
	first int
}

type deferredRows struct {
	rows, rowBytes int
	make           func(field int) (column.Column, error)
	fields         []deferredField
	lease          mem.Buffer
}

type deferredField struct {
	mu     sync.Mutex
	taken  int // Rows.
	column column.Column
	err    error
}

// NewDeferredChunk returns a chunk, without tags or a mark, of rows of type t. Several goroutines may call
// makeField at once. end is called when no more of the rows can be asked for.
func NewDeferredChunk(t *column.Type, rows int, makeField func(field int) (column.Column, error), end func()) *Chunk {
	p := &deferredRows{rows: rows, rowBytes: FixedRowBytes(t), make: makeField, fields: make([]deferredField, len(t.Fields))}
	p.lease = mem.Lease(func() {
		for i := range p.fields {
			p.fields[i].column.Release()
		}
		end()
	})
	return &Chunk{Data: column.Column{Type: t, Len: rows}, Deferred: DeferredColumns{deferredRows: p}}
}

// FixedRowBytes returns the size of those of a dict's entries that have a fixed width.
func FixedRowBytes(t *column.Type) (size int) {
	for _, f := range t.Fields {
		size += f.Type.RowWidth()
	}
	return size
}

// IsDeferred reports whether c's columns are yet to be made.
func (c *Chunk) IsDeferred() bool { return c.Deferred.deferredRows != nil }

// TakeField returns a new reference to one column of a chunk of dicts, deferred or not.
func (c *Chunk) TakeField(field int) (column.Column, error) {
	p := c.Deferred
	if !c.IsDeferred() {
		return c.Data.Children[field].Retain(), nil
	}
	f := &p.fields[field]
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.taken == 0 && f.err == nil {
		f.column, f.err = p.make(field)
	}
	if f.err != nil {
		return column.Column{}, f.err
	}
	part := f.column.Slice(p.first, p.first+c.Data.Len)
	if f.taken += part.Len; f.taken == p.rows {
		f.column.Release()
		f.column = column.Column{}
	}
	return part, nil
}

func (d DeferredColumns) from(first int) DeferredColumns {
	if d.deferredRows != nil {
		d.lease.Retain()
		d.first += first
	}
	return d
}

func (d DeferredColumns) release() {
	if d.deferredRows != nil {
		d.lease.Release()
	}
}

func (d DeferredColumns) size(rows int) int {
	if d.deferredRows == nil {
		return 0
	}
	return rows * d.rowBytes
}

// gatherDeferred defers the gathering of the picked rows of chunks of type t. It takes from each chunk all from its first
// pick to its last, so no other gather may pick among those.
func gatherDeferred(a *mem.Account, t *column.Type, chunks []*Chunk, picks []column.Pick) *Chunk {
	firsts, ends := slices.Repeat([]int{1 << 30}, len(chunks)), make([]int, len(chunks))
	for _, p := range picks {
		firsts[p.Source()], ends[p.Source()] = min(firsts[p.Source()], p.Row()), max(ends[p.Source()], p.Row()+1)
	}
	var parts []*Chunk
	numbers := make([]int, len(chunks))
	for i, c := range chunks {
		if ends[i] > 0 {
			numbers[i], parts = len(parts), append(parts, c.Slice(firsts[i], ends[i]))
		}
	}
	buffer, within := mem.Make[column.Pick](a, len(picks))
	for i, p := range picks {
		within[i] = column.PickOf(numbers[p.Source()], p.Row()-firsts[p.Source()])
	}
	return NewDeferredChunk(t, len(picks), func(field int) (column.Column, error) {
		pieces := make([]*column.Column, len(parts))
		for i, part := range parts {
			piece, err := part.TakeField(field)
			if err != nil {
				return piece, err
			}
			defer piece.Release()
			pieces[i] = &piece
		}
		return column.Gather(a, pieces, within), nil
	}, func() {
		ReleaseAll(parts)
		buffer.Release()
	})
}
