package kernel

import (
	"cmp"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// RowErrorf blames one row. The text completes the phrase `field "x" ...`.
func RowErrorf(row int, format string, args ...any) error {
	return &column.RowError{Row: row, Reason: fmt.Sprintf(format, args...)}
}

// Allocate is column.Make, in dst if that is present.
func Allocate(a *mem.Account, t *column.Type, n int, dst mem.Buffer) column.Column {
	switch {
	case !dst.Present():
		return column.Make(a, t, n)
	case t.Kind == column.Tensor:
		return column.Column{Type: t, Len: n, Children: []column.Column{Allocate(a, t.Elem, n*column.Product(t.Shape), dst)}}
	}
	return column.Column{Type: t, Len: n, Data: dst.Retain()}
}

// ClaimItems claims n items of a type, unless they go into dst. Of text, it counts the offsets.
// A kernel whose result can be many times the size of its operands must call it before it allocates.
func ClaimItems(a *mem.Account, item *column.Type, n int, dst mem.Buffer) error {
	if dst.Present() {
		return nil
	}
	return a.Claim(n * cmp.Or(item.Kind.Width(), 8))
}

// BlankRow returns one row that is not null itself: zero, empty, or made of nulls.
func BlankRow(a *mem.Account, t *column.Type) column.Column {
	out := column.Nulls(a, t, 1)
	out.Valid.Release()
	out.Valid = mem.Buffer{}
	for axis := range mem.View[int32](out.Dims) {
		mem.View[int32](out.Dims)[axis] = int32(max(t.Shape[axis], 0))
	}
	return out
}

// BothValid consumes x, and returns the validity that is null where x or y is.
func BothValid(a *mem.Account, x, y mem.Buffer) mem.Buffer {
	switch {
	case !y.Present():
		return x
	case !x.Present():
		return y.Retain()
	}
	defer x.Release()
	out := a.Alloc(len(x.Bytes))
	for i, valid := range x.Bytes {
		out.Bytes[i] = min(valid, y.Bytes[i])
	}
	return out
}

// DropFullValidity frees the validity of a column that has no nulls.
func DropFullValidity(c *column.Column) {
	if c.Nulls() == 0 {
		c.Valid.Release()
		c.Valid = mem.Buffer{}
	}
}

// OffsetsFromZero returns the offsets that go with c.Values().
func OffsetsFromZero(a *mem.Account, c *column.Column) mem.Buffer {
	bounds := c.Bounds()
	if len(bounds) == 0 || bounds[0] == 0 {
		return c.Offsets.Retain()
	}
	buffer, shifted := mem.Make[int64](a, len(bounds))
	for i, b := range bounds {
		shifted[i] = b - bounds[0]
	}
	return buffer
}

// RepeatPrefix fills b with copies of its first size bytes.
func RepeatPrefix(b []byte, size int) {
	for size < len(b) {
		size += copy(b[size:], b[:size])
	}
}
