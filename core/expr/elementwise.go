package expr

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

// Constant returns the scalar of kind k that has these bits.
func Constant(k column.Kind, bits uint64) *Value {
	return &Value{Type: column.Scalar(k), IsConstant: true, Bits: bits}
}

// True returns the constant true.
func True() *Value { return Constant(column.Bool, 1) }

// Apply returns an elementwise operation with items of kind k. Its arguments must be known to
// broadcast, and have the kinds that the loop takes.
func Apply(op vector.Opcode, k column.Kind, args ...*Value) *Value {
	axes, _ := CommonAxes(args)
	return &Value{Type: kernel.WithItem(axes, column.Scalar(k)), Field: FirstField(args), Opcode: op, Operands: args}
}

// Cast converts numbers. The 16-bit floats have loops to and from float32 only, and from float64
// to float16, where rounding twice would differ from NumPy.
func (v *Value) Cast(to column.Kind) *Value {
	from := v.Kind()
	switch {
	case v.Kind() == to && v.Weak == nil:
		return v
	case v.Kind() == to && !v.IsConstant:
		return &Value{Type: v.Type, eval: v.eval}
	case v.Kind() == to:
		return Constant(to, v.Bits)
	case kernel.IsHalf(from) && to != column.Float32,
		kernel.IsHalf(to) && from != column.Float32 && (from != column.Float64 || to != column.Float16):
		return v.Cast(column.Float32).Cast(to)
	case v.IsConstant:
		return Constant(to, vector.CastBits(v.Bits, from, to))
	}
	return Apply(vector.CastTo(to), to, v)
}

// Widen casts integers to 64 bits, and leaves the sign to uint64 alone.
func (v *Value) Widen() *Value {
	if v.Kind() == column.Uint64 {
		return v
	}
	return v.Cast(column.Int64)
}

// Present returns a value that is true where v's items are not null, and is never null itself.
func Present(v *Value) *Value {
	if v.IsConstant {
		return True()
	}
	out := Apply(opPresent, column.Bool, v)
	out.Valid = True()
	return out
}

// axesOf returns t's lists and tensors around a bool, so that types of one shape compare equal.
func axesOf(t *column.Type) *column.Type { return kernel.WithItem(t, column.Scalar(column.Bool)) }

// CommonAxes returns the lists and tensors, around a bool, to which all of args broadcast.
func CommonAxes(args []*Value) (*column.Type, error) {
	axes, last := column.Scalar(column.Bool), args[0]
	for _, v := range args {
		switch next := axesOf(v.Type); {
		case next == axes || next.Elem == nil:
			continue
		case axes.Elem == nil:
			axes = next
		default:
			shape, ok := kernel.Broadcast(slices.Clone(kernel.ShapeOf(axes)), kernel.ShapeOf(next))
			list := axes.Kind == column.List || next.Kind == column.List
			if !ok || axes.Elem.Elem != nil || next.Elem.Elem != nil || list && len(shape) > 1 {
				return nil, fmt.Errorf("the shapes of %s and %s do not broadcast; reshape one of them", last, v)
			}
			if err := kernel.CheckSize(shape); err != nil {
				return nil, err
			}
			if list {
				axes = column.ListOf(axes.Elem)
			} else {
				axes = column.TensorOf(axes.Elem, shape...)
			}
		}
		last = v
	}
	return axes, nil
}
