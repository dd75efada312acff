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
	expr.Register(expr.Definition{Name: "length", Operands: 1, Op: expr.Func(length), Reads: expr.OuterAxis})
}

func length(args []*expr.Value) (*expr.Value, error) {
	v, t := args[0], column.Scalar(column.Int64)
	if v.Type.Elem == nil && !kernel.IsText(v.Type.Kind) {
		return nil, fmt.Errorf("%s has no length; lists, tensors, strings and bytes have", v)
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
				lengths[row] = int64(shape[0])
			case column.String:
				lengths[row] = int64(utf8.RuneCount(c.BytesAt(row)))
			default:
				lengths[row] = bounds[row+1] - bounds[row]
			}
		}
		return out, nil
	}), nil
}
