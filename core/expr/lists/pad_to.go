package lists

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "pad_to", Operands: 1, Op: &padTo{Fill: *expr.IntegerLiteral(0)}})
}

type padTo struct {
	N    int          `json:"n" expr:"required"`
	Fill expr.Literal `json:"fill"`
}

func (o *padTo) Check(*expr.Node) error {
	if o.N < 0 {
		return fmt.Errorf("the length cannot be %d", o.N)
	}
	return kernel.CheckSize([]int{o.N})
}

func (o *padTo) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := errors.Join(needAxis(v), needFlat(v)); err != nil {
		return nil, err
	}
	if time, _, ok := v.Type.TimeAxis(); ok && time > 0 {
		return nil, fmt.Errorf("it pads the first axis, and in %s time runs along axis %d. Give clips one length with crop_audio(), "+
			"or pad them with padded_batch()", v, time)
	}
	shape := kernel.ShapeOf(v.Type)
	if shape[0] > o.N {
		return nil, fmt.Errorf("%s is longer than %d; cut it with [:%[2]d]", v, o.N)
	}
	t := withShape(v.Type, []int{o.N}, shape[1:])
	if err := kernel.CheckSize(t.Shape); err != nil {
		return nil, err
	}
	padding := o.Fill
	if kernel.IsText(v.Kind()) && padding.Kind == column.Int64 && padding.Float == 0 {
		padding = expr.Literal{Kind: column.String}
	}
	fill, err := expr.ColumnOf([]expr.Literal{padding}, t.Elem)
	if err != nil {
		return nil, err
	}
	return v.Rearrange(t, len(shape), fill, func(shape []int, out *kernel.Arrangement) error {
		have := column.Product(shape)
		if shape[0] > o.N {
			return fmt.Errorf("has length %d, more than pad_to(%d) allows; write [:%[2]d].pad_to(%[2]d) to cut it", shape[0], o.N)
		}
		shape[0] = o.N
		if err := kernel.CheckSize(shape); err != nil {
			return fmt.Errorf("cannot be padded: %w", err)
		}
		out.Take(0, have)
		out.Pad(column.Product(shape) - have)
		out.Add(shape)
		return nil
	}), nil
}
