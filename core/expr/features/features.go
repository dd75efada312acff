// Package features defines the expressions that turn each item into an index, as for an embedding table, and
// the one that hides some of those indices from a model.
package features

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// toIndices returns the int64 value that f computes from v's items. Nulls stay nulls.
func toIndices(v *expr.Value, f func(items *column.Column, out []int64)) *expr.Value {
	return toCheckedIndices(v, func(items *column.Column, out []int64) error {
		f(items, out)
		return nil
	})
}

// toCheckedIndices is toIndices for an f that may blame an item.
func toCheckedIndices(v *expr.Value, f func(items *column.Column, out []int64) error) *expr.Value {
	t := column.Scalar(column.Int64)
	return expr.Itemwise(kernel.WithItem(v.Type, t), []*expr.Value{v},
		func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
			out := kernel.Allocate(a, t, n, dst)
			out.Valid = operands[0].Valid.Retain()
			if err := f(&operands[0], mem.View[int64](out.Data)); err != nil {
				out.Release()
				return column.Column{}, err
			}
			return out, nil
		})
}

func needKeys(v *expr.Value) error {
	if k := v.Kind(); !kernel.IsText(k) && !k.Integer() {
		return fmt.Errorf("it takes strings, bytes or integers, not %s; cast it first", v)
	}
	return nil
}
