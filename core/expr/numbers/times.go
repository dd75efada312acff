package numbers

import (
	"cmp"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/expr/vector"
)

// notATime is NumPy's NaT.
const notATime = 1 << 63

// commonTime returns the type of times of one kind together: the finest unit, and the first zone.
// Its range is that of the finest, so it may not hold every value of the others.
func commonTime(args []*expr.Value) *column.Type {
	common := args[0].Item()
	unit, zone := common.Unit, common.Zone
	for _, v := range args[1:] {
		next := v.Item()
		if next.Unit != "" && (unit == "" || column.TickLength(next.Unit) < column.TickLength(unit)) {
			common, unit = next, next.Unit
		}
		zone = cmp.Or(zone, next.Zone)
	}
	if common.Kind == column.Datetime {
		return column.ZonedTime(unit, zone)
	}
	return common
}

func count(n int64) *expr.Value { return expr.Constant(column.Int64, uint64(n)) }

// ticksPer returns how many of t's units make one of v's, or 0 if t's are the longer.
func ticksPer(v *expr.Value, t *column.Type) int64 {
	return column.TickLength(v.Item().Unit) / column.TickLength(t.Unit)
}

// surelyFits reports whether t holds every time that v can be.
func surelyFits(v *expr.Value, t *column.Type) bool {
	ratio, n := ticksPer(v, t), int64(v.Bits)
	return ratio <= 1 || v.IsConstant && (n == column.NotATime || max(n, -n) <= math.MaxInt64/ratio)
}

// epoch returns the time 0 in v's type, which fits any unit.
func epoch(v *expr.Value) *expr.Value { return &expr.Value{Type: v.Item(), IsConstant: true} }

// asTime converts a time, rounding down. Its count stays one from 1970 in UTC, whatever the zones.
// A time that t cannot hold is an error: of the plan for a constant, and otherwise of its row.
func asTime(v *expr.Value, t *column.Type) (*expr.Value, error) {
	switch ratio := ticksPer(v, t); {
	case v.Item() == t:
		return v, nil
	case ratio <= 1:
		length := column.TickLength(t.Unit) / column.TickLength(v.Item().Unit)
		out := expr.Apply(vector.Select, column.Int64, isNumber(v), expr.Apply(vector.FloorDiv, column.Int64, v, count(length)), v)
		out.Type = kernel.WithItem(out.Type, t)
		return out, nil
	case v.IsConstant && !surelyFits(v, t):
		return nil, fmt.Errorf("a constant %s", column.DescribeTimeMismatch(int64(v.Bits), v.Type, t))
	case v.IsConstant && v.Bits == notATime:
		return &expr.Value{Type: t, IsConstant: true, Bits: notATime}, nil
	case v.IsConstant:
		return &expr.Value{Type: t, IsConstant: true, Bits: v.Bits * uint64(ratio)}, nil
	}
	return convertItems(v, t), nil
}

// castTime keeps v's zone unless t names another, or is a date, which has none.
func castTime(v *expr.Value, t *column.Type) (*expr.Value, error) {
	if t.Kind == column.Datetime && t.Unit != "D" {
		t = column.ZonedTime(t.Unit, cmp.Or(t.Zone, v.Item().Zone))
	}
	return asTime(v, t)
}

// countAs returns the count of a time's units. NaT is NaN, or in int64 the least value, as in NumPy.
// A count that another integer cannot hold is an error, where an integer would wrap.
func countAs(v *expr.Value, k column.Kind) (*expr.Value, error) {
	switch {
	case k.Float():
		return choose(isNumber(v), v.Cast(k), expr.Constant(column.Float64, math.Float64bits(math.NaN())).Cast(k))
	case k == column.Int64 || k == column.Bool:
		return v.Cast(k), nil
	}
	return convertItems(v.Cast(column.Int64), column.Scalar(k)), nil
}

// convertItems fails the rows whose items t cannot hold exactly.
func convertItems(v *expr.Value, t *column.Type) *expr.Value {
	return expr.Itemwise(kernel.WithItem(v.Type, t), []*expr.Value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		return column.Convert(a, &operands[0], t)
	})
}

// zeroUnchosenTimes returns the two choices of a where, with 0 for each time that would be converted to
// a finer unit only to be passed over. Such a time need not fit that unit.
func zeroUnchosenTimes(condition, x, y *expr.Value) ([]*expr.Value, error) {
	choices := []*expr.Value{x, y}
	if !kernel.IsTime(x.Kind()) || x.Kind() != y.Kind() {
		return choices, nil
	}
	common := commonTime(choices)
	var err error
	if !surelyFits(x, common) {
		choices[0], err = choose(condition, x, epoch(x))
	} else if !surelyFits(y, common) {
		choices[1], err = choose(condition, epoch(y), y)
	}
	return choices, err
}

func compareTimes(op vector.Opcode, x, y *expr.Value) (*expr.Value, error) {
	args := []*expr.Value{x, y}
	if x.Kind() != y.Kind() {
		return nil, fmt.Errorf("%s cannot be compared with %s; use a numpy.datetime64 or timedelta64 to match", x, y)
	}
	if _, err := expr.CommonAxes(args); err != nil {
		return nil, err
	}
	ordered := expr.Apply(vector.And, column.Bool, isNumber(x), isNumber(y))
	if ratio := ticksPer(x, y.Item()); ratio > 1 {
		x, y = comparableCounts(x, y, ratio)
	} else if ratio := ticksPer(y, x.Item()); ratio > 1 {
		y, x = comparableCounts(y, x, ratio)
	}
	if op == vector.Ne {
		return expr.Apply(vector.Or, column.Bool, not(ordered), expr.Apply(op, column.Bool, x, y)), nil
	}
	return expr.Apply(vector.And, column.Bool, ordered, expr.Apply(op, column.Bool, x, y)), nil
}

// comparableCounts returns two integers that are ordered as the times are, where a unit of coarse is ratio
// units of fine. A coarse time beyond the finer unit's range is on the same side of every fine time as of 0.
func comparableCounts(coarse, fine *expr.Value, ratio int64) (*expr.Value, *expr.Value) {
	most := math.MaxInt64 / ratio
	if n := int64(coarse.Bits); coarse.IsConstant && -most <= n && n <= most {
		return count(n * ratio), fine
	}
	fits := expr.Apply(vector.And, column.Bool, expr.Apply(vector.Le, column.Bool, count(-most), coarse), expr.Apply(vector.Le, column.Bool, coarse, count(most)))
	return expr.Apply(vector.Select, column.Int64, fits, expr.Apply(vector.Mul, column.Int64, coarse, count(ratio)), coarse),
		expr.Apply(vector.Select, column.Int64, fits, fine, count(0))
}

// extremeTime is minimum or maximum for times. As in NumPy, NaT wins.
func extremeTime(op vector.Opcode, x, y *expr.Value) (*expr.Value, error) {
	lesser, greater := x, y
	if op == vector.Max {
		lesser, greater = y, x
	}
	wins, err := compareTimes(vector.Le, lesser, greater)
	if err != nil {
		return nil, err
	}
	return chooseAny(expr.Apply(vector.Or, column.Bool, wins, not(isNumber(x))), x, y)
}

// clipTimes sets aside what is above the upper limit before it applies the lower, so that a time beyond
// either limit need not fit their unit.
func clipTimes(v, low, high *expr.Value) (*expr.Value, error) {
	above, err := compareTimes(vector.Lt, high, v)
	if err != nil {
		return nil, err
	}
	if v, err = choose(above, epoch(v), v); err != nil {
		return nil, err
	}
	if v, err = extremeTime(vector.Max, v, low); err != nil {
		return nil, err
	}
	top, err := extremeTime(vector.Max, high, low)
	if err != nil {
		return nil, err
	}
	if v, err = chooseAny(above, top, v); err != nil {
		return nil, err
	}
	return extremeTime(vector.Min, v, high)
}
