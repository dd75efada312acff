package features

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// rewrite returns a value with the type and shapes of v, which holds float32. f writes each row from v's.
func rewrite(v *expr.Value, d *expr.Draws, f func(g *expr.Generator, shape []int, in, out []float32)) *expr.Value {
	return v.Derive(v.Type, func(r *expr.Run, c *column.Column, dst mem.Buffer) (column.Column, error) {
		from, to := c.Span(0, c.Len)
		if err := refuseNullItems(c); err != nil {
			return column.Column{}, err
		} else if err := kernel.ClaimItems(r.Account, v.Type.Elem, to-from, dst); err != nil {
			return column.Column{}, err
		}
		out := column.Column{
			Type: v.Type, Len: c.Len, Valid: c.Valid.Retain(), Offsets: kernel.OffsetsFromZero(r.Account, c), Dims: c.Dims.Retain(),
			Children: []column.Column{kernel.Allocate(r.Account, v.Type.Elem, to-from, dst)},
		}
		for row := range c.Len {
			if in := floatsAt(c, row); c.IsNull(row) || len(in) == 0 {
				clear(floatsAt(&out, row))
			} else {
				f(new(d.Generator(r, row)), c.AxesAt(row, nil), in, floatsAt(&out, row))
			}
		}
		return out, nil
	})
}
