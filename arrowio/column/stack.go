package column

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/mem"
)

// A RowError says why one row of one field cannot be used.
type RowError struct {
	Row    int
	Field  string // The path from the element, as in ["image"][0]; empty for the element itself.
	Reason string // Completes a sentence that starts with the field.
}

func (e *RowError) Error() string {
	if e.Field == "" {
		return "the value " + e.Reason
	}
	return "field " + e.Field + " " + e.Reason
}

// within adds a struct's field to the front of a RowError's path.
func within(err error, t *Type, field int) error {
	if e := (*RowError)(nil); errors.As(err, &e) {
		e.Field = "[" + t.FieldLabel(field) + "]" + e.Field
	}
	return err
}

// CheckUniform returns a RowError if the rows of any tensor in c differ in shape.
func CheckUniform(c *Column) error {
	for f := range c.Type.Fields {
		if err := CheckUniform(&c.Children[f]); err != nil {
			return within(err, c.Type, f)
		}
	}
	dims, rank := mem.View[int32](c.Dims), len(c.Type.Shape)
	for i := rank; i < len(dims); i += rank {
		if !slices.Equal(dims[:rank], dims[i:i+rank]) {
			return &RowError{Row: i / rank, Reason: fmt.Sprintf("has shape %s, where the first of its batch has %s",
				FormatShape(dims[i:i+rank]), FormatShape(dims[:rank]))}
		}
	}
	return nil
}

// Shaped consumes values, and groups them into tensors of type t. Row i has the dimensions
// dims[i×rank:][:rank], which must agree with those that t knows.
func Shaped(a *mem.Account, t *Type, values Column, dims []int32) Column {
	rank := len(t.Shape)
	out := Column{Type: t, Len: len(dims) / rank, Children: []Column{values}}
	if t.FixedShape() {
		return out
	}
	var offsets []int64
	out.Dims = mem.Copy(a, dims)
	out.Offsets, offsets = mem.Make[int64](a, out.Len+1)
	offsets[0] = 0
	for i := range out.Len {
		offsets[i+1] = offsets[i] + int64(Product(dims[i*rank:][:rank]))
	}
	return out
}

// StackedType returns the type of Stack's result for rows of type t.
func StackedType(t *Type) *Type {
	return t.MapLeaves(func(leaf *Type) *Type { return TensorOf(leaf, Unknown) })
}

// Stack divides c's rows, whose shapes are uniform, evenly among n rows, by giving each field
// a leading dimension. It copies no values.
func Stack(a *mem.Account, c *Column, n int) Column {
	if c.Type.Kind == Struct {
		out := Column{Type: StackedType(c.Type), Len: n}
		for f := range c.Children {
			out.Children = append(out.Children, Stack(a, &c.Children[f], n))
		}
		return out
	}
	t, dims := TensorOf(c.Type, Unknown), []int32{int32(c.Len / max(n, 1))}
	if c.Type.Kind != Tensor {
		return Shaped(a, t, c.Retain(), slices.Repeat(dims, n))
	}
	shape := c.Type.Shape
	if c.Len > 0 {
		shape = c.ShapeAt(0, nil)
	}
	for _, d := range shape {
		dims = append(dims, int32(max(d, 0)))
	}
	return Shaped(a, t, c.Values(), slices.Repeat(dims, n))
}

// UnstackedType returns the type of Unstack's result for rows of type t.
func UnstackedType(t *Type) (_ *Type, err error) {
	unstacked := t.MapLeaves(func(leaf *Type) *Type {
		switch leaf.Kind {
		case List:
			return leaf.Elem
		case Tensor:
			return TensorOf(leaf.Elem, leaf.Shape[1:]...)
		}
		err = fmt.Errorf("%s has no leading dimension", leaf)
		return leaf
	})
	return unstacked, err
}

// Unstack splits each row along its leading dimension, and returns how many rows each one gave.
// The fields of a row must agree on that. It copies no values.
func Unstack(a *mem.Account, c *Column) (Column, []int, error) {
	t, err := UnstackedType(c.Type)
	if err != nil {
		return Column{}, nil, &RowError{Reason: "cannot be split: " + err.Error()}
	}
	if c.Type.Kind == Struct {
		return unstackFields(a, c, t)
	}
	counts := make([]int, c.Len)
	total := 0
	var dims []int32
	var shape []int
	for i := range counts {
		if c.Type.Kind == List {
			from, to := c.Span(i, i+1)
			counts[i] = to - from
			continue
		}
		shape = c.ShapeAt(i, shape[:0])
		counts[i] = shape[0]
		total += shape[0]
		if t.VariableShape() {
			for range shape[0] {
				for _, d := range shape[1:] {
					dims = append(dims, int32(d))
				}
			}
		}
	}
	switch {
	case len(c.Type.Shape) <= 1:
		return c.Values(), counts, nil
	case t.FixedShape():
		return Column{Type: t, Len: total, Children: []Column{c.Values()}}, counts, nil
	}
	return Shaped(a, t, c.Values(), dims), counts, nil
}

func unstackFields(a *mem.Account, c *Column, t *Type) (Column, []int, error) {
	out := Column{Type: t}
	counts := make([]int, c.Len)
	for f := range c.Children {
		child, childCounts, err := Unstack(a, &c.Children[f])
		out.Children = append(out.Children, child)
		if f == 0 && err == nil {
			out.Len, counts = child.Len, childCounts
		}
		for i := 0; i < len(childCounts) && err == nil; i++ {
			if childCounts[i] != counts[i] {
				err = &RowError{Row: i, Reason: fmt.Sprintf("has a leading dimension of %d, where the first field has %d",
					childCounts[i], counts[i])}
			}
		}
		if err != nil {
			out.Release()
			return Column{}, nil, within(err, c.Type, f)
		}
	}
	return out, counts, nil
}

// UniformTensorBytes returns the size of a row if all are tensors of numbers, of one shape and without nulls, or else 0.
func UniformTensorBytes(c *Column) int {
	if c.Type.Kind != Tensor || c.Len == 0 || c.Valid.Present() || c.Children[0].Valid.Present() || CheckUniform(c) != nil {
		return 0
	}
	from, to := c.Span(0, 1)
	return (to - from) * c.Type.Elem.Kind.Width()
}

// MoveTensors consumes tensors that have UniformTensorBytes, and a buffer of their size, to which it copies them.
func MoveTensors(a *mem.Account, c Column, to mem.Buffer) Column {
	defer c.Release()
	items := c.Values()
	defer items.Release()
	copy(to.Bytes, items.Data.Bytes)
	moved := Column{Type: items.Type, Len: items.Len, Data: to}
	if c.Type.FixedShape() {
		return Column{Type: c.Type, Len: c.Len, Children: []Column{moved}}
	}
	return Shaped(a, c.Type, moved, mem.View[int32](c.Dims))
}
