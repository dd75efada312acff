package image

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/core/expr"
)

func init() { expr.Register(expr.Definition{Name: "as_mask", Operands: 1, Op: expr.Func(asMask)}) }

func asMask(args []*expr.Value) (*expr.Value, error) {
	v := args[0]
	switch {
	case v.Kind() == column.Bytes:
		return nil, fmt.Errorf(`%s is not decoded; decode_image("index") gives a mask`, v)
	case v.Type.Elem == nil || !v.Kind().Numeric():
		return nil, fmt.Errorf("it takes a tensor of class numbers, not %s", v)
	}
	return v.AsMask(true), nil
}
