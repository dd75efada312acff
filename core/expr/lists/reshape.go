package lists

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "reshape", Operands: 1, Op: &reshape{}}) }

type reshape struct {
	Shape []int `json:"shape" expr:"required"`
}

func (o *reshape) Check(*expr.Node) error {
	free := slices.Index(o.Shape, column.Unknown)
	for axis, d := range o.Shape {
		if d < 0 && axis != free || d == 0 && free >= 0 {
			return fmt.Errorf("%v is not a shape; one dimension may be -1 if the others are positive", o.Shape)
		}
	}
	return kernel.CheckSize(o.Shape)
}

func (o *reshape) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needFlat(v); err != nil {
		return nil, err
	}
	if from := kernel.ShapeOf(v.Type); !slices.Contains(from, column.Unknown) {
		shape, ok := fit(o.Shape, column.Product(from), nil)
		if !ok {
			return nil, fmt.Errorf("%s cannot take the shape %v", v, o.Shape)
		}
		return v.Relabel(column.TensorOf(v.Item(), shape...)), nil
	}
	return v.Rearrange(withShape(v.Type, nil, o.Shape), len(o.Shape), nil, func(shape []int, out *kernel.Arrangement) error {
		size := column.Product(shape)
		fitted, ok := fit(o.Shape, size, shape[:0])
		if !ok {
			return fmt.Errorf("has %d values, which cannot take the shape %v", size, o.Shape)
		}
		out.Take(0, size)
		out.Add(fitted)
		return nil
	}), nil
}

// fit appends to into the shape that holds size values, with its -1 worked out.
func fit(shape []int, size int, into []int) ([]int, bool) {
	into = append(into, shape...)
	if free := slices.Index(shape, column.Unknown); free >= 0 {
		into[free] = size / -column.Product(shape)
	}
	return into, column.Product(into) == size
}
