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
	expr.Register(expr.Definition{Name: "total_seconds", Operands: 1, Op: expr.Func(totalSeconds)})
}

// timeRule returns what op means for these operands if all are times, and otherwise nil.
func timeRule(op vector.Opcode, args []*expr.Value) expr.Func {
	if slices.ContainsFunc(args, func(v *expr.Value) bool { return !kernel.IsTime(v.Kind()) }) {
		return nil
	}
	durations := !slices.ContainsFunc(args, func(v *expr.Value) bool { return v.Kind() == column.Datetime })
	switch {
	case op == vector.Add || op == vector.Sub:
		return func(args []*expr.Value) (*expr.Value, error) { return addTimes(op, args[0], args[1]) }
	case durations && (op == vector.Div || op == vector.FloorDiv):
		return func(args []*expr.Value) (*expr.Value, error) { return divideDurations(op, args) }
	case durations && (op == vector.Neg || op == vector.Abs):
		return func(args []*expr.Value) (*expr.Value, error) {
			out := expr.Apply(op, column.Int64, args...) // NaT is its own negative.
			out.Type = args[0].Type
			return out, nil
		}
	}
	return nil
}

// inFinestUnit converts times of either kind to one unit, which is at most a second.
func inFinestUnit(args []*expr.Value) (_ []*expr.Value, err error) {
	if _, err := expr.CommonAxes(args); err != nil {
		return nil, err
	}
	unit := "s"
	for _, v := range args {
		if column.TickLength(v.Item().Unit) < column.TickLength(unit) {
			unit = v.Item().Unit
		}
	}
	out := make([]*expr.Value, len(args))
	for i, v := range args {
		if out[i], err = castTime(v, column.TimeOf(v.Kind(), unit)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// addTimes builds + and -. A result that its unit cannot hold is an error, where NumPy's would wrap.
func addTimes(op vector.Opcode, x, y *expr.Value) (*expr.Value, error) {
	if op == vector.Add && y.Kind() == column.Datetime {
		x, y = y, x
	}
	switch {
	case y.Kind() != column.Datetime:
	case op == vector.Add || x.Kind() != column.Datetime:
		return nil, fmt.Errorf("%s is a point in time, which can only be moved by a timedelta or subtracted from another", y)
	case (x.Item().Zone == "") != (y.Item().Zone == "") && !x.IsConstant && !y.IsConstant:
		return nil, fmt.Errorf("only one of %s and %s has a time zone; give the other its zone with tz_localize()", x, y)
	}
	args, err := inFinestUnit([]*expr.Value{x, y})
	if err != nil {
		return nil, err
	}
	item := args[0].Item()
	if y.Kind() == column.Datetime {
		item = column.TimeOf(column.Timedelta, item.Unit)
	}
	overflow := fmt.Errorf("gives a result that %s cannot hold; cast the times to a coarser unit first", item)
	return combineWords(item, args[0], args[1], func(x, y int64) (int64, error) {
		if x == column.NotATime || y == column.NotATime {
			return column.NotATime, nil
		} else if op == vector.Sub {
			y = -y
		}
		if sum := x + y; (sum > x) == (y > 0) && sum != column.NotATime {
			return sum, nil
		}
		return 0, overflow
	}), nil
}

// divideDurations builds /, which gives float32 as it does for integers, and //, which is null for NaT.
func divideDurations(op vector.Opcode, args []*expr.Value) (*expr.Value, error) {
	if divisor := args[1]; divisor.IsConstant && divisor.Bits == 0 {
		return nil, errors.New("the divisor is a timedelta of 0")
	}
	args, err := inFinestUnit(args)
	if err != nil {
		return nil, err
	}
	if op == vector.FloorDiv {
		known := func(v *expr.Value) *expr.Value {
			return expr.Apply(vector.And, column.Bool, expr.Present(v), isNumber(v))
		}
		out := expr.Apply(op, column.Int64, args...)
		out.Valid = expr.Apply(vector.And, column.Bool, known(args[0]), known(args[1]))
		return out, nil
	}
	for i := range args {
		if args[i], err = countAs(args[i], column.Float64); err != nil {
			return nil, err
		}
	}
	return expr.Apply(op, column.Float64, args...).Cast(column.Float32), nil
}

func totalSeconds(args []*expr.Value) (*expr.Value, error) {
	v := args[0]
	if v.Kind() != column.Timedelta {
		return nil, fmt.Errorf("it takes a timedelta, not %s; subtract one time from another to get one", v)
	}
	ticks, err := countAs(v, column.Float64)
	if err != nil {
		return nil, err
	}
	perSecond := float64(column.TickLength("s") / column.TickLength(v.Item().Unit))
	return expr.Apply(vector.Div, column.Float64, ticks, expr.Constant(column.Float64, math.Float64bits(perSecond))), nil
}
