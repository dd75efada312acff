package expr

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func (v *value) decimalsAsFloats() *value {
	t := withItem(v.typ, column.Scalar(column.Float64))
	return itemwise(t, []*value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		return column.DecimalsAsFloats(a, &operands[0]), nil
	})
}
