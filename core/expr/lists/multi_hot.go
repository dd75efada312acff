package lists

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(expr.Definition{Name: "multi_hot", Operands: 1, Op: &multiHot{oneHot{DType: "float32"}}})
}

// multiHot marks all of a row's indices in one vector. Of a single index, that is its one_hot.
type multiHot struct{ oneHot }

func (o *multiHot) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if v.Type.Elem == nil {
		return o.oneHot.Compile(c)
	} else if len(v.Type.Shape) > 1 || v.Type.Elem.Elem != nil {
		return nil, fmt.Errorf("%s has several axes; it takes one list of indices, or a 1-D tensor", v)
	}
	one, err := o.one(v)
	if err != nil {
		return nil, err
	}
	t, width := column.TensorOf(one.Type, o.Depth), len(one.Data.Bytes)
	return v.Widen().Derive(t, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		if err := kernel.ClaimItems(r.Account, one.Type, c.Len*o.Depth, dst); err != nil {
			return column.Column{}, err
		}
		out := kernel.Allocate(r.Account, t, c.Len, dst)
		out.Valid = c.Valid.Retain()
		hot, items := out.Flat().Data.Bytes, &c.Children[0]
		clear(hot)
		indices := mem.View[uint64](items.Data)
		for row := range c.Len {
			for i, end := c.Span(row, row+1); i < end; i++ {
				if indices[i] < uint64(o.Depth) && !items.IsNull(i) {
					copy(hot[(row*o.Depth+int(indices[i]))*width:], one.Data.Bytes)
				}
			}
		}
		return out, nil
	}), nil
}
