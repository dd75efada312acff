package numbers

import (
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

func init() { expr.Register(expr.Definition{Name: "pow", Operands: 2, Op: expr.Func(power)}) }

const negativePower = "an integer has no negative power. Write the exponent as a float, or cast the base to one"

func power(args []*expr.Value) (*expr.Value, error) {
	k, err := CommonKind(args)
	if err != nil {
		return nil, err
	} else if k.Float() {
		return fractional(vector.Pow)(args)
	}
	k = max(k, column.Int8)
	if args, err = convert(args, k); err != nil {
		return nil, err
	}
	base, exponent := args[0], args[1].Widen()
	switch n := int64(exponent.Bits); {
	case exponent.IsConstant && k.Signed() && n < 0:
		return nil, fmt.Errorf("the exponent is %d, and %s", n, negativePower)
	case exponent.IsConstant && n == 2:
		return expr.Apply(vector.Mul, k, base, base), nil
	}
	return combineWords(column.Scalar(exponent.Kind()), base.Widen(), exponent, func(x, y int64) (int64, error) {
		if y < 0 && k.Signed() {
			return 0, fmt.Errorf("is raised to the power %d, and %s", y, negativePower)
		}
		result := int64(1)
		for rest := uint64(y); rest > 0; rest, x = rest>>1, x*x {
			if rest&1 == 1 {
				result *= x
			}
		}
		return result, nil
	}).Cast(k), nil
}

// floatPower takes float32 or float64. As in NumPy, the common exponents have exact loops of their own.
func floatPower(base, exponent *expr.Value) *expr.Value {
	k := base.Kind()
	if exponent.IsConstant {
		switch math.Float64frombits(exponent.Cast(column.Float64).Bits) {
		case 2:
			return expr.Apply(vector.Mul, k, base, base)
		case 0.5:
			return expr.Apply(vector.Sqrt, k, base)
		}
	}
	return expr.Apply(vector.Pow, k, base, exponent)
}

// combineWords applies f to the items of two values of 64 bits, where neither is null. f's error blames the row.
func combineWords(item *column.Type, x, y *expr.Value, f func(x, y int64) (int64, error)) *expr.Value {
	args := []*expr.Value{x, y}
	axes, _ := expr.CommonAxes(args) // The caller has checked them.
	return expr.Itemwise(kernel.WithItem(axes, item), args, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(a, item, n, dst)
		out.Valid = kernel.BothValid(a, operands[0].Valid.Retain(), operands[1].Valid)
		xs, ys, results := mem.View[int64](operands[0].Data), mem.View[int64](operands[1].Data), mem.View[int64](out.Data)
		for i := range results {
			var err error
			if results[i], err = f(xs[i], ys[i]); err != nil && !out.IsNull(i) {
				out.Release()
				return column.Column{}, kernel.RowErrorf(i, "%s", err)
			}
		}
		return out, nil
	})
}
