package shuffle

import (
	"encoding/binary"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Rows are spilled as: whether they have validity, and then that; their lengths, if those vary; their
// dimensions, if those do; and then their bytes, or the rows of each child.

func hasOffsets(t *column.Type) bool {
	return t.Kind.Width() == 0 && t.Kind != column.Struct && !t.FixedShape()
}

func dimsBytes(t *column.Type) int {
	if t.VariableShape() {
		return 4 * len(t.Shape)
	}
	return 0
}

func writeRows(w *storage.ScratchFile, c *column.Column, from, to int) {
	if c.Valid.Present() {
		w.WriteCount(1)
		w.WriteBytes(c.Valid.Bytes[from:to])
	} else {
		w.WriteCount(0)
	}
	if hasOffsets(c.Type) {
		for bounds, row := c.Bounds(), from; row < to; row++ {
			w.WriteCount(int(bounds[row+1] - bounds[row]))
		}
	}
	if size := dimsBytes(c.Type); size > 0 {
		w.WriteBytes(c.Dims.Bytes[from*size : to*size])
	}
	if from, to = c.Span(from, to); c.Type.Kind <= column.Bytes {
		w.WriteBytes(c.Data.Bytes[from:to])
	}
	for i := range c.Children {
		writeRows(w, &c.Children[i], from, to)
	}
}

// spilledBytes is what is left to be read of some elements.
type spilledBytes []byte

func (in *spilledBytes) take(n int) (taken []byte) {
	taken, *in = (*in)[:n], (*in)[n:]
	return taken
}

func (in *spilledBytes) number() uint64 { return binary.LittleEndian.Uint64(in.take(8)) }

func (in *spilledBytes) count() int {
	n, size := binary.Uvarint(*in)
	in.take(size)
	return int(n)
}

// takeIf takes the next count if there is one, and it is the one given.
func (in *spilledBytes) takeIf(count int) bool {
	n, size := binary.Uvarint(*in)
	if size == 0 || n != uint64(count) {
		return false
	}
	in.take(size)
	return true
}

// A rowsBuilder joins spilled rows into a column. It borrows their bytes until finish.
type rowsBuilder struct {
	typ      *column.Type
	len      int
	valid    []byte // Nil while no row has validity.
	bounds   []int64
	dims     []byte
	data     [][]byte
	bytes    int
	children []*rowsBuilder
}

func newRowsBuilder(t *column.Type) *rowsBuilder {
	b := &rowsBuilder{typ: t}
	if hasOffsets(t) {
		b.bounds = []int64{0}
	}
	if t.Kind == column.Struct {
		for _, f := range t.Fields {
			b.children = append(b.children, newRowsBuilder(f.Type))
		}
	} else if t.Kind > column.Bytes {
		b.children = []*rowsBuilder{newRowsBuilder(t.Elem)}
	}
	return b
}

func (b *rowsBuilder) add(in *spilledBytes, rows int) {
	if in.count() == 1 {
		b.padValidity()
		b.valid = append(b.valid, in.take(rows)...)
	}
	b.len += rows
	span := rows
	switch t := b.typ; {
	case b.bounds != nil:
		span = 0
		for range rows {
			n := in.count()
			b.bounds, span = append(b.bounds, b.bounds[len(b.bounds)-1]+int64(n)), span+n
		}
	case t.Kind == column.Tensor:
		span *= column.Product(t.Shape)
	case t.Kind != column.Struct:
		span *= t.Kind.Width()
	}
	b.dims = append(b.dims, in.take(rows*dimsBytes(b.typ))...)
	if b.typ.Kind <= column.Bytes {
		b.data, b.bytes = append(b.data, in.take(span)), b.bytes+span
	}
	for _, child := range b.children {
		child.add(in, span)
	}
}

func (b *rowsBuilder) padValidity() {
	for len(b.valid) < b.len {
		b.valid = append(b.valid, 1)
	}
}

func (b *rowsBuilder) finish(a *mem.Account) column.Column {
	c := column.Column{Type: b.typ, Len: b.len}
	if b.valid != nil {
		b.padValidity()
		c.Valid = mem.Copy(a, b.valid)
	}
	if b.bounds != nil {
		c.Offsets = mem.Copy(a, b.bounds)
	}
	if b.typ.VariableShape() {
		c.Dims = mem.Copy(a, b.dims)
	}
	if b.typ.Kind <= column.Bytes {
		c.Data = a.Alloc(b.bytes)
		rest := c.Data.Bytes
		for _, part := range b.data {
			rest = rest[copy(rest, part):]
		}
	}
	for _, child := range b.children {
		c.Children = append(c.Children, child.finish(a))
	}
	return c
}
