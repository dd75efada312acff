// Package lists defines the expressions that measure, cut, join or reshape lists and tensors.
package lists

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func needAxis(v *expr.Value) error {
	if v.Type.Elem == nil {
		return fmt.Errorf("%s is not a list or tensor", v)
	}
	return nil
}

// needFlat refuses lists of lists or of tensors, which have no one shape.
func needFlat(v *expr.Value) error {
	if v.Type.Elem != nil && v.Type.Elem.Elem != nil || v.Kind() == column.Struct {
		return fmt.Errorf("%s is nested; it takes single values, or a list or tensor of them", v)
	}
	return nil
}

// withShape returns a tensor of the items of the list or tensor t.
func withShape(t *column.Type, first []int, rest []int) *column.Type {
	return column.TensorOf(t.Elem, slices.Concat(first, rest)...)
}
