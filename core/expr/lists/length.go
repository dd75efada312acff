package lists

import (
	"fmt"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "length", Operands: 1, Op: &length{}, Reads: expr.OuterAxis})
}

type length struct {
	Axis *int `json:"axis"`
}

// axisOf returns the axis to measure. Only a tensor has any but the first.
func (o *length) axisOf(v *expr.Value) (int, error) {
	if o.Axis == nil {
		if time, _, ok := v.Type.TimeAxis(); ok && time > 0 {
			return 0, fmt.Errorf("in %s time runs along axis %d. Pass axis=%[2]d to measure that, or axis=0 for the first", v, time)
		}
		return 0, nil
	}
	rank := max(len(v.Type.Shape), 1)
	if *o.Axis < -rank || *o.Axis >= rank || *o.Axis != 0 && v.Type.Elem != nil && v.Type.Elem.Elem != nil {
		return 0, fmt.Errorf("axis is %d, which %s does not have; of nested lists, only axis 0 is measured", *o.Axis, v)
	}
	return (*o.Axis + rank) % rank, nil
}

func (o *length) Compile(c *expr.Call) (*expr.Value, error) {
	v, t := c.Operands[0], column.Scalar(column.Int64)
	if v.Type.Elem == nil && !kernel.IsText(v.Type.Kind) {
		return nil, fmt.Errorf("%s has no length; lists, tensors, strings and bytes have", v)
	}
	axis, err := o.axisOf(v)
	if err != nil {
		return nil, err
	}
	return v.Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(r.Account, t, c.Len, dst)
		out.Valid = c.Valid.Retain()
		lengths, bounds := mem.View[int64](out.Data), c.Bounds()
		var shape []int
		for row := range lengths {
			switch c.Type.Kind {
			case column.Tensor:
				shape = c.ShapeAt(row, shape[:0])
				lengths[row] = int64(shape[axis])
			case column.String:
				lengths[row] = int64(utf8.RuneCount(c.BytesAt(row)))
			default:
				lengths[row] = bounds[row+1] - bounds[row]
			}
		}
		return out, nil
	}), nil
}
