package expr

import (
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
)

func isText(k column.Kind) bool { return k == column.String || k == column.Bytes }
func isTime(k column.Kind) bool { return k == column.Datetime || k == column.Timedelta }
func isHalf(k column.Kind) bool { return k == column.Float16 || k == column.BFloat16 }

// promote is NumPy's promote_types. bfloat16, which NumPy lacks, is treated as float16 is.
func promote(a, b column.Kind) column.Kind {
	a, b = min(a, b), max(a, b)
	switch {
	case a == b || a == column.Bool:
		return b
	case a.Float():
		return max(b, column.Float32)
	case b.Float() && a.Width() < b.Width():
		return b
	case b.Float() && a.Width() == 2:
		return column.Float32
	case b.Float(), a.Signed() && b == column.Uint64:
		return column.Float64
	case a.Signed() && b.Unsigned():
		return max(a, column.Int16+b-column.Uint8)
	}
	return b
}

// resultKind is NumPy's result_type, in which a Python number counts only if it is of a higher
// class than every other operand.
func resultKind(args []*value) column.Kind {
	strong, weak := column.Bool, column.Bool
	for _, v := range args {
		if v.weak != nil && v.constant {
			weak = max(weak, v.weak.kind)
		} else {
			strong = promote(strong, v.kind())
		}
	}
	if strong == column.Bool || weak.Float() && !strong.Float() {
		return weak
	}
	return strong
}

func itemOf(t *column.Type) *column.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// withItem returns t's lists and tensors around another item.
func withItem(t, item *column.Type) *column.Type {
	switch t.Kind {
	case column.List:
		return column.ListOf(withItem(t.Elem, item))
	case column.Tensor:
		return column.TensorOf(withItem(t.Elem, item), t.Shape...)
	}
	return item
}

// frameOf forgets the type of t's items, so that types of one shape compare equal.
func frameOf(t *column.Type) *column.Type { return withItem(t, column.Scalar(column.Bool)) }

// shapeOf returns the outermost dimensions of t. A list has one, and a scalar none.
func shapeOf(t *column.Type) []int {
	if t.Kind == column.List {
		return []int{column.Unknown}
	}
	return t.Shape
}

// commonFrame returns the frame to which all of args broadcast.
func commonFrame(args []*value) (*column.Type, error) {
	frame, last := column.Scalar(column.Bool), args[0]
	for _, v := range args {
		switch next := frameOf(v.typ); {
		case next == frame || next.Elem == nil:
			continue
		case frame.Elem == nil:
			frame = next
		default:
			shape, ok := broadcast(slices.Clone(shapeOf(frame)), shapeOf(next))
			list := frame.Kind == column.List || next.Kind == column.List
			if !ok || frame.Elem.Elem != nil || next.Elem.Elem != nil || list && len(shape) > 1 {
				return nil, fmt.Errorf("the shapes of %s and %s do not broadcast; reshape one of them", last, v)
			}
			if err := checkSize(shape); err != nil {
				return nil, err
			}
			if list {
				frame = column.ListOf(frame.Elem)
			} else {
				frame = column.TensorOf(frame.Elem, shape...)
			}
		}
		last = v
	}
	return frame, nil
}

// broadcast applies NumPy's rule to two shapes, and may write the result over the first.
func broadcast(shape, other []int) ([]int, bool) {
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

func checkSize(shape []int) error {
	size := 1.0
	for _, d := range shape {
		size *= float64(max(d, 1))
	}
	if size > math.MaxInt32 {
		return fmt.Errorf("the shape %s is too large: a tensor holds fewer than 2^31 values", column.FormatShape(shape))
	}
	return nil
}
