package expr

import (
	"fmt"
	"math/big"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func (v *value) decimalsAsFloats() *value {
	t := withItem(v.typ, column.Scalar(column.Float64))
	return itemwise(t, []*value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		return column.DecimalsAsFloats(a, &operands[0]), nil
	})
}

// decimal returns l as a row of the decimal type t. A float counts as its shortest decimal text.
func (l *literal) decimal(t *column.Type) ([]byte, error) {
	if exact, ok := new(big.Rat).SetString(l.String()); ok {
		if row, fits := column.DecimalRow(exact, t); fits {
			return row, nil
		}
	}
	return nil, fmt.Errorf(`the literal %s does not fit %s; use cast("float64") first`, l, t)
}
