// Package kernel has what the kernels of expressions share: the types of lists and tensors, broadcasting, and ways to
// build a result whose memory is claimed first. It works on columns, and knows nothing of trees or plans.
package kernel

import (
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
)

// IsText reports whether k is string or bytes.
func IsText(k column.Kind) bool { return k == column.String || k == column.Bytes }

// IsTime reports whether k is a datetime or a timedelta.
func IsTime(k column.Kind) bool { return k == column.Datetime || k == column.Timedelta }

// IsHalf reports whether k is a float of 16 bits.
func IsHalf(k column.Kind) bool { return k == column.Float16 || k == column.BFloat16 }

// ItemOf returns the type beneath all of t's lists and tensors.
func ItemOf(t *column.Type) *column.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// WithItem returns t's lists and tensors around another item.
func WithItem(t, item *column.Type) *column.Type {
	switch t.Kind {
	case column.List:
		return column.ListOf(WithItem(t.Elem, item))
	case column.Tensor:
		return column.TensorOf(WithItem(t.Elem, item), t.Shape...)
	}
	return item
}

// ShapeOf returns the outermost dimensions of t. A list has one, and a scalar none.
func ShapeOf(t *column.Type) []int {
	if t.Kind == column.List {
		return []int{column.Unknown}
	}
	return t.Shape
}

// EmptyShape appends the shape that a null row of type t is given.
func EmptyShape(t *column.Type, into []int) []int {
	for _, d := range ShapeOf(t) {
		into = append(into, max(d, 0))
	}
	return into
}

// Broadcast applies NumPy's rule to two shapes, and may write the result over the first.
func Broadcast(shape, other []int) ([]int, bool) {
	for len(shape) < len(other) {
		shape = slices.Insert(shape, 0, 1)
	}
	tail := shape[len(shape)-len(other):]
	for i, d := range other {
		switch {
		case d == 1 || d == tail[i]:
		case tail[i] == 1 || tail[i] == column.Unknown:
			tail[i] = d
		case d != column.Unknown:
			return shape, false
		}
	}
	return shape, true
}

// CheckSize refuses a shape that a tensor cannot have.
func CheckSize(shape []int) error {
	size := 1.0
	for _, d := range shape {
		size *= float64(max(d, 1))
	}
	if size > math.MaxInt32 {
		return fmt.Errorf("the shape %s is too large: a tensor holds fewer than 2^31 values", column.FormatShape(shape))
	}
	return nil
}
