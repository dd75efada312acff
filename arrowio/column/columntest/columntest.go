// Package columntest draws columns of any type, for property tests.
package columntest

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/propertytest"
)

// Check runs a property, and checks that it leaves no memory in use.
func Check(t *testing.T, property func(*rapid.T, *mem.Account)) {
	propertytest.Check(t, func(t *rapid.T) {
		var account mem.Account
		property(t, &account)
		require.Zero(t, account.Used(), "bytes left in use")
	})
}

var leaves = []*column.Type{
	column.Scalar(column.Bool), column.Scalar(column.Int8), column.Scalar(column.BFloat16), column.Scalar(column.Float32),
	column.Scalar(column.Uint64), column.Scalar(column.String), column.Scalar(column.Bytes),
	column.ZonedTime("us", "+05:30"), column.TimeOf(column.Timedelta, "s"), column.DecimalOf(9, 2), column.DecimalOf(50, -1),
}

// Type draws a type that is nested up to three deep.
func Type(t *rapid.T) *column.Type { return drawType(t, 3) }

func drawType(t *rapid.T, depth int) *column.Type {
	switch rapid.IntRange(0, min(3*depth, 3)).Draw(t, "kind") {
	case 1:
		return column.ListOf(drawType(t, depth-1))
	case 2:
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{column.Unknown, 1, 2}), 1, 2).Draw(t, "shape")
		return column.TensorOf(rapid.SampledFrom(leaves).Draw(t, "item"), shape...)
	case 3:
		fields := make([]column.Field, rapid.IntRange(1, 3).Draw(t, "fields"))
		for i := range fields {
			fields[i] = column.Field{Name: strconv.Itoa(i), Type: drawType(t, depth-1)}
		}
		return column.StructOf(fields, false)
	}
	return rapid.SampledFrom(leaves).Draw(t, "leaf")
}

// Column draws n rows, with nulls at any level. It may be a slice of a longer column.
func Column(t *rapid.T, a *mem.Account, typ *column.Type, n int) column.Column {
	skip := rapid.IntRange(0, 1).Draw(t, "skip")
	c := column.Column{Type: typ, Len: skip + n}
	defer c.Release()
	bytes := func(n int, most byte) mem.Buffer {
		return mem.Copy(a, rapid.SliceOfN(rapid.ByteMax(most), n, n).Draw(t, "bytes"))
	}
	if rapid.Bool().Draw(t, "nulls") {
		c.Valid = bytes(c.Len, 1)
	}
	if typ.Kind.Width() == 0 && typ.Kind != column.Struct && !typ.FixedShape() {
		shape, dims, offsets := typ.Shape, []int32{}, []int64{0}
		if shape == nil {
			shape = []int{column.Unknown}
		}
		for row := range c.Len {
			for _, d := range shape {
				if d == column.Unknown {
					d = rapid.IntRange(0, 2).Draw(t, "size")
				}
				dims = append(dims, int32(d))
			}
			offsets = append(offsets, offsets[row]+int64(column.Product(dims[row*len(shape):])))
		}
		if c.Offsets = mem.Copy(a, offsets); typ.Kind == column.Tensor {
			c.Dims = mem.Copy(a, dims)
		}
	}
	switch _, size := c.Span(0, c.Len); {
	case typ.Kind == column.Bool:
		c.Data = bytes(size, 1)
	case typ.Kind <= column.Bytes:
		c.Data = bytes(size, 255)
	case typ.Elem != nil:
		c.Children = []column.Column{Column(t, a, typ.Elem, size)}
	}
	for _, f := range typ.Fields {
		c.Children = append(c.Children, Column(t, a, f.Type, c.Len))
	}
	return c.Slice(skip, c.Len)
}

// Values returns each row: nil, its bytes as a string, or a slice of its shape and what it holds.
func Values(c *column.Column) []any {
	rows := make([]any, c.Len)
	for row := range rows {
		rows[row] = valueAt(c, row)
	}
	return rows
}

// RequireRows checks that got has want's rows from first on. It makes no Go value of a plain row, which
// would take most of the time of a test on long columns.
func RequireRows(t require.TestingT, want *column.Column, first int, got *column.Column) {
	require.Same(t, want.Type, got.Type)
	for row := range got.Len {
		if got.Type.Kind <= column.Bytes && got.IsNull(row) == want.IsNull(first+row) {
			from, to := got.Span(row, row+1)
			start, end := want.Span(first+row, first+row+1)
			if string(got.Data.Bytes[from:to]) == string(want.Data.Bytes[start:end]) {
				continue
			}
		}
		require.Equal(t, valueAt(want, first+row), valueAt(got, row), "row %d", first+row)
	}
}

func valueAt(c *column.Column, row int) any {
	from, to := c.Span(row, row+1)
	if c.IsNull(row) {
		return nil
	} else if c.Type.Kind <= column.Bytes {
		return string(c.Data.Bytes[from:to])
	}
	parts := []any{c.ShapeAt(row, []int{})}
	for child := range c.Children {
		for i := from; i < to; i++ {
			parts = append(parts, valueAt(&c.Children[child], i))
		}
	}
	return parts
}
