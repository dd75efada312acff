package column

import (
	"bytes"

	"headrace/arrowio/mem"
)

// A Column is Len rows of one type. It holds one reference to each of its buffers.
//
//	fixed width            Data
//	String, Bytes          Offsets into Data
//	List                   Offsets into Children[0]
//	Tensor, fixed shape    Children[0], with exactly Len × Product(Shape) rows
//	Tensor, variable       Offsets into Children[0], and Dims
//	Struct                 a child of Len rows for each field
//
// Offsets are Len+1 int64 values that need not start at 0. A null row still has a well-formed value.
type Column struct {
	Type     *Type
	Len      int
	Valid    mem.Buffer // A byte for each row, 0 where it is null. Absent if no row is.
	Data     mem.Buffer
	Offsets  mem.Buffer
	Dims     mem.Buffer // Len × rank int32 values.
	Children []Column
}

// Make allocates n rows of a type whose values have a fixed width, alone or in a tensor of fixed
// shape. The caller fills Flat().Data.
func Make(a *mem.Account, t *Type, n int) Column {
	if t.Kind == Tensor {
		return Column{Type: t, Len: n, Children: []Column{Make(a, t.Elem, n*Product(t.Shape))}}
	}
	return Column{Type: t, Len: n, Data: a.Alloc(n * t.Kind.Width())}
}

// FromValues copies numbers into a column of kind k, whose width must be T's.
func FromValues[T any](a *mem.Account, k Kind, values []T) Column {
	return Column{Type: Scalar(k), Len: len(values), Data: mem.Copy(a, values)}
}

// AsOneList consumes items, and returns one row that is the list of them all.
func AsOneList(a *mem.Account, items Column) Column {
	bounds := mem.Copy(a, []int64{0, int64(items.Len)})
	return Column{Type: ListOf(items.Type), Len: 1, Offsets: bounds, Children: []Column{items}}
}

// FromStrings copies text into a column of kind String or Bytes.
func FromStrings[T string | []byte](a *mem.Account, k Kind, values []T) Column {
	buffer, offsets := mem.Make[int64](a, len(values)+1)
	offsets[0] = 0
	for i, v := range values {
		offsets[i+1] = offsets[i] + int64(len(v))
	}
	data := a.Alloc(int(offsets[len(values)]))
	for i, v := range values {
		copy(data.Bytes[offsets[i]:], v)
	}
	return Column{Type: Scalar(k), Len: len(values), Offsets: buffer, Data: data}
}

// Flat returns the column that holds the values of a tensor of fixed shape, or else c.
// It takes no reference.
func (c *Column) Flat() *Column {
	if c.Type.FixedShape() {
		return &c.Children[0]
	}
	return c
}

// Bounds returns the offsets.
func (c *Column) Bounds() []int64 { return mem.View[int64](c.Offsets) }

// IsNull reports whether a row is null.
func (c *Column) IsNull(row int) bool { return c.Valid.Present() && c.Valid.Bytes[row] == 0 }

// Nulls counts the null rows.
func (c *Column) Nulls() int { return bytes.Count(c.Valid.Bytes, []byte{0}) }

// BytesAt returns one row of a String or Bytes column, without a copy.
func (c *Column) BytesAt(row int) []byte {
	bounds := c.Bounds()
	return c.Data.Bytes[bounds[row]:bounds[row+1]]
}

// ShapeAt returns the dimensions of one row of a tensor, appended to into.
func (c *Column) ShapeAt(row int, into []int) []int {
	if !c.Dims.Present() {
		return append(into, c.Type.Shape...)
	}
	rank := len(c.Type.Shape)
	for _, d := range mem.View[int32](c.Dims)[row*rank:][:rank] {
		into = append(into, int(d))
	}
	return into
}

// AxesAt is ShapeAt for lists too, each of which has one axis.
func (c *Column) AxesAt(row int, into []int) []int {
	if c.Type.Kind == List {
		from, to := c.Span(row, row+1)
		return append(into, to-from)
	}
	return c.ShapeAt(row, into)
}

// Span returns the part of Data, or of the children, that rows i to j cover.
func (c *Column) Span(i, j int) (from, to int) {
	switch {
	case c.Offsets.Present():
		bounds := c.Bounds()
		return int(bounds[i]), int(bounds[j])
	case c.Type.Kind == Tensor:
		size := Product(c.Type.Shape)
		return i * size, j * size
	case c.Type.Kind == Struct:
		return i, j
	}
	return i * c.Type.Kind.Width(), j * c.Type.Kind.Width()
}

// Values returns the items of all the rows of a list or tensor, one after another.
func (c *Column) Values() Column { return c.Children[0].Slice(c.Span(0, c.Len)) }

// Retain returns another reference.
func (c *Column) Retain() Column { return c.Slice(0, c.Len) }

// Release drops this reference. It does nothing to the zero Column.
func (c *Column) Release() {
	c.Valid.Release()
	c.Data.Release()
	c.Offsets.Release()
	c.Dims.Release()
	for i := range c.Children {
		c.Children[i].Release()
	}
}

// ReleaseAll releases each column.
func ReleaseAll(columns []Column) {
	for i := range columns {
		columns[i].Release()
	}
}

// Slice returns rows i to j without a copy.
func (c *Column) Slice(i, j int) Column {
	out := Column{Type: c.Type, Len: j - i, Valid: c.Valid.Slice(i, j)}
	if c.Offsets.Present() {
		rank := len(c.Type.Shape)
		out.Offsets = c.Offsets.Slice(8*i, 8*(j+1))
		out.Dims = c.Dims.Slice(4*rank*i, 4*rank*j)
		out.Data = c.Data.Retain()
		if c.Children != nil {
			out.Children = []Column{c.Children[0].Retain()}
		}
		return out
	}
	from, to := c.Span(i, j)
	out.Data = c.Data.Slice(from, to)
	if c.Children != nil {
		out.Children = make([]Column, len(c.Children))
		for k := range c.Children {
			out.Children[k] = c.Children[k].Slice(from, to)
		}
	}
	return out
}

// Size returns the bytes that the rows take, leaving out the rest of any block that they share.
func (c *Column) Size() int { return c.SizeOf(0, c.Len) }

// SizeOf is Size for rows i to j.
func (c *Column) SizeOf(i, j int) (size int) {
	from, to := c.Span(i, j)
	if c.Offsets.Present() {
		size = 8 * (j - i)
	}
	if c.Data.Present() {
		size += to - from
	}
	for k := range c.Children {
		size += c.Children[k].SizeOf(from, to)
	}
	return size
}

// Own consumes c, and returns its rows in buffers that nobody else can see, each aligned and with
// offsets from 0. It copies only the fields that are not so already.
func Own(a *mem.Account, c Column) Column {
	if c.Type.Kind == Struct && c.Valid.Exclusive() {
		for i := range c.Children {
			c.Children[i] = Own(a, c.Children[i])
		}
		return c
	}
	if c.exclusive() {
		return c
	}
	defer c.Release()
	return copyRuns(a, []*Column{&c}, []run{{0, 0, c.Len}})
}

func (c *Column) exclusive() bool {
	if !c.Valid.Exclusive() || !c.Data.Exclusive() || !c.Offsets.Exclusive() || !c.Dims.Exclusive() {
		return false
	}
	from, to := c.Span(0, c.Len)
	for i := range c.Children {
		if c.Children[i].Len != to || !c.Children[i].exclusive() {
			return false
		}
	}
	return from == 0 && (!c.Data.Present() || len(c.Data.Bytes) == to)
}
