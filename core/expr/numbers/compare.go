package numbers

import (
	"bytes"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

func init() {
	expr.Register(
		expr.Definition{Name: "eq", Operands: 2, Op: comparison(vector.Eq, false)},
		expr.Definition{Name: "ne", Operands: 2, Op: comparison(vector.Ne, false)},
		expr.Definition{Name: "lt", Operands: 2, Op: comparison(vector.Lt, false)},
		expr.Definition{Name: "le", Operands: 2, Op: comparison(vector.Le, false)},
		expr.Definition{Name: "gt", Operands: 2, Op: comparison(vector.Lt, true)},
		expr.Definition{Name: "ge", Operands: 2, Op: comparison(vector.Le, true)},
		expr.Definition{Name: "minimum", Operands: 2, Op: extreme(vector.Min)},
		expr.Definition{Name: "maximum", Operands: 2, Op: extreme(vector.Max)},
		expr.Definition{Name: "clip", Operands: 3, Op: expr.Func(clip)},
	)
}

// comparison builds op, with its operands exchanged if mirrored is set.
func comparison(op vector.Opcode, mirrored bool) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		x, y := args[0], args[1]
		if mirrored {
			x, y = y, x
		}
		if kernel.IsText(x.Kind()) || kernel.IsText(y.Kind()) {
			return compareText(op, x, y)
		}
		if kernel.IsTime(x.Kind()) || kernel.IsTime(y.Kind()) {
			return compareTimes(op, x, y)
		}
		k, err := CommonKind(args)
		if err != nil {
			return nil, err
		}
		if k.Float() && !x.Kind().Float() && !y.Kind().Float() {
			return compareAcrossSigns(op, x, y), nil
		}
		return compute(op, k, x, y)
	}
}

// compareAcrossSigns compares a signed integer with a uint64 exactly, which float64 would not.
func compareAcrossSigns(op vector.Opcode, x, y *expr.Value) *expr.Value {
	signed := x
	if y.Kind().Signed() {
		signed = y
	}
	negative := expr.Apply(vector.Lt, column.Bool, signed, expr.Constant(signed.Kind(), 0))
	otherwise := expr.Apply(op, column.Bool, x.Cast(column.Uint64), y.Cast(column.Uint64))
	if op == vector.Ne || op != vector.Eq && signed == x {
		return expr.Apply(vector.Or, column.Bool, negative, otherwise)
	}
	return expr.Apply(vector.And, column.Bool, not(negative), otherwise)
}

func compareText(op vector.Opcode, x, y *expr.Value) (*expr.Value, error) {
	if !kernel.IsText(x.Kind()) || !kernel.IsText(y.Kind()) {
		return nil, fmt.Errorf("%s cannot be compared with %s; text compares only with text", x, y)
	}
	axes, err := expr.CommonAxes([]*expr.Value{x, y})
	if err != nil {
		return nil, err
	}
	// The answer where x is less than, equal to and greater than y.
	answers := map[vector.Opcode][3]byte{vector.Eq: {0, 1, 0}, vector.Ne: {1, 0, 1}, vector.Lt: {1, 0, 0}, vector.Le: {1, 1, 0}}[op]
	if x.Weak != nil {
		x, y, answers[0], answers[2] = y, x, answers[2], answers[0]
	}
	args, word := []*expr.Value{x, y}, []byte(nil)
	if y.Weak != nil && y.Type.Elem == nil {
		args, word = args[:1], []byte(y.Weak.Text)
	}
	return expr.Itemwise(axes, args, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		out := kernel.Allocate(a, column.Scalar(column.Bool), n, dst)
		for i := range n {
			other := word
			if len(operands) == 2 {
				other = operands[1].BytesAt(i)
			}
			out.Data.Bytes[i] = answers[1+bytes.Compare(operands[0].BytesAt(i), other)]
		}
		for i := range operands {
			out.Valid = kernel.BothValid(a, out.Valid, operands[i].Valid)
		}
		return out, nil
	}), nil
}

// extreme builds minimum and maximum.
func extreme(op vector.Opcode) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		if kernel.IsTime(args[0].Kind()) {
			return extremeTime(op, args[0], args[1])
		}
		return arithmetic(op)(args)
	}
}

func clip(args []*expr.Value) (*expr.Value, error) {
	if kernel.IsTime(args[0].Kind()) {
		return clipTimes(args[0], args[1], args[2])
	}
	k, err := CommonKind(args)
	if err != nil {
		return nil, err
	}
	v, err := compute(vector.Max, k, args[0], args[1])
	if err != nil {
		return nil, err
	}
	return compute(vector.Min, k, v, args[2])
}
