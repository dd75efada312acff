package column

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/mem"
)

// Convert returns c's rows as type t, or a RowError for a row that would lose something.
// A dict's fields are matched by name. A time keeps its count from 1970 in UTC, whatever the zones.
func Convert(a *mem.Account, c *Column, t *Type) (Column, error) {
	switch from := c.Type; {
	case from == t:
		return c.Retain(), nil
	case ratesClash(from, t):
		return Column{}, mismatch(from, t)
	case from.Kind == t.Kind && (from.Mask != t.Mask || from.Rate != t.Rate || from.Frames != t.Frames):
		out := c.Retain()
		out.Type = t
		return out, nil
	case c.Nulls() == c.Len:
		return Nulls(a, t, c.Len), nil
	case t.JSON && from.hasJSONForm():
		return convertToJSON(a, c), nil
	case from.JSON && t.hasJSONForm():
		return convertFromJSON(a, c, t)
	case from.Kind.Numeric() && t.Kind.Numeric():
		return convertNumbers(a, c, t)
	case from.Kind == t.Kind && from.Unit != "":
		return convertTimes(a, c, t)
	case t.Kind.IsDecimal() && (from.Kind.IsDecimal() || from.Kind.Integer()):
		return convertDecimals(a, c, t)
	case from.Kind == Struct && t.Kind == Struct && from.Tuple == t.Tuple && len(from.Fields) == len(t.Fields):
		return convertFields(a, c, t)
	case from.Elem != nil && t.Elem != nil && max(len(from.Shape), 1) == max(len(t.Shape), 1): // A list has one axis.
		return convertItems(a, c, t)
	}
	return Column{}, mismatch(c.Type, t)
}

func mismatch(got, want *Type) error {
	return &RowError{Reason: fmt.Sprintf("is %s, where %s is expected", got, want)}
}

// Nulls returns n null rows.
func Nulls(a *mem.Account, t *Type, n int) Column {
	zeros := func(size int) mem.Buffer {
		b := a.Alloc(size)
		clear(b.Bytes)
		return b
	}
	out := Column{Type: t, Len: n}
	if n > 0 {
		out.Valid = zeros(n)
	}
	if t.Kind == String || t.Kind == Bytes || t.Kind == List || t.VariableShape() {
		out.Offsets = zeros(8 * (n + 1))
	}
	if t.VariableShape() {
		out.Dims = zeros(4 * n * len(t.Shape))
	}
	_, items := out.Span(0, n)
	switch {
	case t.Kind <= Bytes:
		out.Data = zeros(items)
	case t.Elem != nil:
		out.Children = []Column{Nulls(a, t.Elem, items)}
	}
	for _, f := range t.Fields {
		out.Children = append(out.Children, Nulls(a, f.Type, n))
	}
	return out
}

func convertFields(a *mem.Account, c *Column, t *Type) (Column, error) {
	out := Column{Type: t, Len: c.Len, Valid: c.Valid.Retain()}
	for f, field := range t.Fields {
		i := c.Type.FieldIndex(field.Name)
		if i < 0 {
			out.Release()
			return Column{}, mismatch(c.Type, t)
		}
		child, err := Convert(a, &c.Children[i], field.Type)
		if err != nil {
			out.Release()
			return Column{}, within(err, t, f)
		}
		out.Children = append(out.Children, child)
	}
	return out, nil
}

func convertItems(a *mem.Account, c *Column, t *Type) (Column, error) {
	var dims []int32
	var shape []int
	for row := 0; row < c.Len && t.Kind == Tensor; row++ {
		shape = c.AxesAt(row, shape[:0])
		for axis, d := range shape {
			if want := t.Shape[axis]; want != Unknown && want != d {
				return Column{}, &RowError{Row: row, Reason: fmt.Sprintf("has shape %s, where %s is expected",
					FormatShape(shape), FormatShape(t.Shape))}
			}
			dims = append(dims, int32(d))
		}
	}
	items := c.Values()
	defer items.Release()
	values, err := Convert(a, &items, t.Elem)
	if e := (*RowError)(nil); errors.As(err, &e) {
		e.Row = c.RowOfItem(e.Row)
		return Column{}, e
	}
	out := Column{Type: t, Len: c.Len, Children: []Column{values}}
	if t.Kind == Tensor {
		out = Shaped(a, t, values, dims)
	} else {
		out.Offsets = copyOffsets(a, []*Column{c}, []run{{0, 0, c.Len}}, c.Len)
	}
	out.Valid = c.Valid.Retain()
	return out, nil
}

// RowOfItem returns the row of a list or tensor that holds the given one of its Values.
func (c *Column) RowOfItem(item int) int {
	if !c.Offsets.Present() {
		return item / Product(c.Type.Shape)
	}
	after, _ := slices.BinarySearch(c.Bounds(), c.Bounds()[0]+int64(item)+1)
	return after - 1
}
