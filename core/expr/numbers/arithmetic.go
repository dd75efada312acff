// Package numbers defines the expressions that act on each item: arithmetic, comparisons, casts and the handling of
// nulls. Types follow NumPy 2. Most have no kernel of their own, but are written in the loops of package vector.
package numbers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

func init() {
	expr.Register(
		expr.Definition{Name: "add", Operands: 2, Op: arithmetic(vector.Add)},
		expr.Definition{Name: "sub", Operands: 2, Op: arithmetic(vector.Sub)},
		expr.Definition{Name: "mul", Operands: 2, Op: arithmetic(vector.Mul)},
		expr.Definition{Name: "div", Operands: 2, Op: fractional(vector.Div)},
		expr.Definition{Name: "floor_div", Operands: 2, Op: arithmetic(vector.FloorDiv)},
		expr.Definition{Name: "mod", Operands: 2, Op: arithmetic(vector.Mod)},
		expr.Definition{Name: "neg", Operands: 1, Op: arithmetic(vector.Neg)},
		expr.Definition{Name: "abs", Operands: 1, Op: arithmetic(vector.Abs)},
		expr.Definition{Name: "log1p", Operands: 1, Op: fractional(vector.Log1p)},
		expr.Definition{Name: "log", Operands: 1, Op: fractional(vector.Log)},
		expr.Definition{Name: "exp", Operands: 1, Op: fractional(vector.Exp)},
		expr.Definition{Name: "sqrt", Operands: 1, Op: fractional(vector.Sqrt)},
		expr.Definition{Name: "and", Operands: 2, Op: bitwise(vector.And)},
		expr.Definition{Name: "or", Operands: 2, Op: bitwise(vector.Or)},
		expr.Definition{Name: "xor", Operands: 2, Op: bitwise(vector.Xor)},
		expr.Definition{Name: "not", Operands: 1, Op: bitwise(vector.Xor)},
	)
}

// compute applies op in kind k. As in NumPy, 16-bit floats are computed as float32 and then rounded.
func compute(op vector.Opcode, k column.Kind, args ...*expr.Value) (*expr.Value, error) {
	args, err := convert(args, k)
	if err != nil {
		return nil, err
	}
	working := k
	if kernel.IsHalf(k) {
		working = column.Float32
		for i := range args {
			args[i] = args[i].Cast(working)
		}
	}
	if vector.Eq <= op && op <= vector.Le {
		return expr.Apply(op, column.Bool, args...), nil
	}
	if op == vector.Pow {
		return floatPower(args[0], args[1]).Cast(k), nil
	}
	if op == vector.Div {
		if v := scaleBytes(args[0], args[1]); v != nil {
			return v.Cast(k), nil
		}
	}
	return expr.Apply(op, working, args...).Cast(k), nil
}

// scaleBytes returns float32(uint8) / constant as one loop with no division, or nil. The reciprocal
// is split so that the product with its first 16 bits is exact, and the shortcut is taken only if
// it gives the quotient's bits for all 256 bytes.
func scaleBytes(x, divisor *expr.Value) *expr.Value {
	if !divisor.IsConstant || x.Opcode != vector.CastTo(column.Float32) || x.Operands[0].Kind() != column.Uint8 {
		return nil
	}
	d := math.Float32frombits(uint32(divisor.Bits))
	high := math.Float32frombits(math.Float32bits(1/d) &^ 0xff)
	low := float32(1/float64(d) - float64(high))
	for b := float32(0); b < 256; b++ {
		if math.Float32bits(float32(b*high)+float32(b*low)) != math.Float32bits(b/d) {
			return nil
		}
	}
	return expr.Apply(vector.ScaleBytes, column.Float32, x.Operands[0],
		expr.Constant(column.Float32, uint64(math.Float32bits(high))), expr.Constant(column.Float32, uint64(math.Float32bits(low))))
}

func arithmetic(op vector.Opcode) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		if rule := timeRule(op, args); rule != nil {
			return rule(args)
		}
		k, err := CommonKind(args)
		switch {
		case err != nil:
			return nil, err
		case k != column.Bool:
		case op == vector.Add:
			return compute(vector.Or, k, args...)
		case op == vector.Sub || op == vector.Neg:
			return nil, errors.New("booleans have no minus; use ^ or ~, or cast them to a number")
		case op == vector.FloorDiv || op == vector.Mod:
			k = column.Int8
		}
		return compute(op, k, args...)
	}
}

// fractional builds / and the functions such as log, which give float32 for integers: NumPy's float64 result, rounded.
func fractional(op vector.Opcode) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		if rule := timeRule(op, args); rule != nil {
			return rule(args)
		}
		k, err := CommonKind(args)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(args, func(v *expr.Value) bool { return v.Kind().Float() && (v.Weak == nil || !v.IsConstant) }) {
			return compute(op, k, args...)
		}
		// A quotient of floats is the same whether or not it is rounded to float64 on the way.
		k = column.Float32
		if len(args) == 2 && (!exactInFloat32(args[0]) || !exactInFloat32(args[1])) {
			k = column.Float64
		}
		v, err := compute(op, k, args...)
		if err != nil {
			return nil, err
		}
		return v.Cast(column.Float32), nil
	}
}

func exactInFloat32(v *expr.Value) bool {
	if v.IsConstant {
		return v.Cast(column.Float32).Cast(v.Kind()).Bits == v.Bits
	}
	return v.Kind().Width() <= 2
}

func bitwise(op vector.Opcode) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		k, err := CommonKind(args)
		switch {
		case err != nil:
			return nil, err
		case k.Float():
			return nil, fmt.Errorf("it takes booleans or integers, and the operands make %s; "+
				"put comparisons in brackets, as in (a > 0) & (b < 1)", k)
		case len(args) == 2 && k == column.Bool && op != vector.Xor:
			return threeValued(op, args[0].Cast(k), args[1].Cast(k)), nil
		case len(args) == 2:
			return compute(op, k, args...)
		case k == column.Bool:
			return not(args[0]), nil
		}
		return compute(vector.Xor, k, args[0], expr.Constant(k, vector.Ones(k)))
	}
}

func not(v *expr.Value) *expr.Value { return expr.Apply(vector.Xor, column.Bool, v, expr.True()) }
