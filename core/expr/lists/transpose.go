package lists

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "transpose", Operands: 1, Op: &transpose{}}) }

type transpose struct {
	Axes []int `json:"axes" expr:"required"`
}

// Retimes implements expr.Retimer: time need no longer run along the last axis.
func (o *transpose) Retimes() bool {
	return len(o.Axes) > 0 && (o.Axes[len(o.Axes)-1]+1)%len(o.Axes) != 0
}

func (o *transpose) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needFlat(v); err != nil {
		return nil, err
	} else if v.Type.Kind != column.Tensor {
		return nil, fmt.Errorf("%s is not a tensor", v)
	}
	rank, axes := len(v.Type.Shape), slices.Clone(o.Axes)
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += rank
		}
	}
	for axis := range rank {
		if len(axes) != rank || !slices.Contains(axes, axis) {
			return nil, fmt.Errorf("%v is not an order of the axes of %s; name each of 0 to %d once", o.Axes, v, rank-1)
		}
	}
	t := column.TensorOf(v.Type.Elem, permuted(v.Type.Shape, axes, nil)...)
	return v.Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain()}
		rows := kernel.ShapeList{Type: t}
		var from, to []int
		for row := 0; row < c.Len && t.VariableShape(); row++ {
			from = c.ShapeAt(row, from[:0])
			to = permuted(from, axes, to[:0])
			rows.Add(to)
		}
		rows.Describe(r.Account, &out)
		out.Children = []column.Column{transposeItems(r.Account, c, axes, dst)}
		return out, nil
	}), nil
}

func permuted(values, axes, into []int) []int {
	for _, axis := range axes {
		into = append(into, values[axis])
	}
	return into
}

// transposeItems returns the items of the tensors c, each row's in the order of its new axes.
func transposeItems(a *mem.Account, c *column.Column, axes []int, dst mem.Buffer) column.Column {
	items := c.Values()
	defer items.Release()
	move := map[int]func(dst, src mem.Buffer, c *column.Column, axes []int){
		1: transposeRows[uint8], 2: transposeRows[uint16], 4: transposeRows[uint32], 8: transposeRows[uint64],
	}[items.Type.Kind.Width()]
	if move != nil && !items.Valid.Present() {
		out := kernel.Allocate(a, items.Type, items.Len, dst)
		move(out.Data, items.Data, c, axes)
		return out
	}
	numbers, picks := make([]column.Pick, items.Len), make([]column.Pick, items.Len)
	for i := range numbers {
		numbers[i] = column.PickOf(0, i)
	}
	transposeRows[column.Pick](mem.Borrow(picks), mem.Borrow(numbers), c, axes)
	return column.Gather(a, []*column.Column{&items}, picks)
}

// transposeRows takes buffers that have a T for each item of c.
func transposeRows[T any](dst, src mem.Buffer, c *column.Column, axes []int) {
	out, in := mem.View[T](dst), mem.View[T](src)
	var from, shape, strides []int
	for row := range c.Len {
		from = c.ShapeAt(row, from[:0])
		shape, strides = permuted(from, axes, shape[:0]), strides[:0]
		for _, axis := range axes {
			strides = append(strides, column.Product(from[axis+1:]))
		}
		if size := column.Product(from); size > 0 {
			copyStrided(out[:size], in, shape, strides)
			out, in = out[size:], in[size:]
		}
	}
}

// copyStrided fills dst, which has a shape, from src, whose items lie strides apart along its axes.
func copyStrided[T any](dst, src []T, shape, strides []int) {
	switch len(shape) {
	case 1:
		for i := range dst {
			dst[i] = src[i*strides[0]]
		}
	case 2: // Without a call for each pixel, where the last axis is a few channels.
		for j := range shape[1] {
			for i := range shape[0] {
				dst[i*shape[1]+j] = src[i*strides[0]+j*strides[1]]
			}
		}
	default:
		size := len(dst) / shape[0]
		for i := range shape[0] {
			copyStrided(dst[i*size:][:size], src[i*strides[0]:], shape[1:], strides[1:])
		}
	}
}
