package expr

import (
	"cmp"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/vector"
)

// notATime is NumPy's NaT.
const notATime = 1 << 63

// commonTime returns the type of times of one kind together: the finest unit, and the first zone.
// Its range is that of the finest, so it may not hold every value of the others.
func commonTime(args []*value) *column.Type {
	common := args[0].item()
	unit, zone := common.Unit, common.Zone
	for _, v := range args[1:] {
		next := v.item()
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

func count(n int64) *value { return constantOf(column.Int64, uint64(n)) }

// ticksPer returns how many of t's units make one of v's, or 0 if t's are the longer.
func (v *value) ticksPer(t *column.Type) int64 {
	return column.TickLength(v.item().Unit) / column.TickLength(t.Unit)
}

// surelyFits reports whether t holds every time that v can be.
func (v *value) surelyFits(t *column.Type) bool {
	ratio, n := v.ticksPer(t), int64(v.bits)
	return ratio <= 1 || v.constant && (n == column.NotATime || max(n, -n) <= math.MaxInt64/ratio)
}

// epoch returns the time 0 in v's type, which fits any unit.
func (v *value) epoch() *value { return &value{typ: v.item(), constant: true} }

// asTime converts a time, rounding down. Its count stays one from 1970 in UTC, whatever the zones.
// A time that t cannot hold is an error: of the plan for a constant, and otherwise of its row.
func (v *value) asTime(t *column.Type) (*value, error) {
	switch ratio := v.ticksPer(t); {
	case v.item() == t:
		return v, nil
	case ratio <= 1:
		length := column.TickLength(t.Unit) / column.TickLength(v.item().Unit)
		out := apply(vector.Select, column.Int64, isNumber(v), apply(vector.FloorDiv, column.Int64, v, count(length)), v)
		out.typ = withItem(out.typ, t)
		return out, nil
	case v.constant && !v.surelyFits(t):
		return nil, fmt.Errorf("a constant %s", column.TimeMisfit(int64(v.bits), v.typ, t))
	case v.constant && v.bits == notATime:
		return &value{typ: t, constant: true, bits: notATime}, nil
	case v.constant:
		return &value{typ: t, constant: true, bits: v.bits * uint64(ratio)}, nil
	}
	return v.convertItems(t), nil
}

// castTime keeps v's zone unless t names another, or is a date, which has none.
func (v *value) castTime(t *column.Type) (*value, error) {
	if t.Kind == column.Datetime && t.Unit != "D" {
		t = column.ZonedTime(t.Unit, cmp.Or(t.Zone, v.item().Zone))
	}
	return v.asTime(t)
}

// countAs returns the count of a time's units. NaT is NaN, or in int64 the least value, as in NumPy.
// A count that another integer cannot hold is an error, where an integer would wrap.
func (v *value) countAs(k column.Kind) (*value, error) {
	switch {
	case k.Float():
		return choose(isNumber(v), v.cast(k), constantOf(column.Float64, math.Float64bits(math.NaN())).cast(k))
	case k == column.Int64 || k == column.Bool:
		return v.cast(k), nil
	}
	return v.cast(column.Int64).convertItems(column.Scalar(k)), nil
}

// convertItems fails the rows whose items t cannot hold exactly.
func (v *value) convertItems(t *column.Type) *value {
	return itemwise(withItem(v.typ, t), []*value{v}, func(a *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		return column.Convert(a, &operands[0], t)
	})
}

// zeroUnchosenTimes returns the two choices of a where, with 0 for each time that would be converted to
// a finer unit only to be passed over. Such a time need not fit that unit.
func zeroUnchosenTimes(condition, x, y *value) ([]*value, error) {
	choices := []*value{x, y}
	if !isTime(x.kind()) || x.kind() != y.kind() {
		return choices, nil
	}
	common := commonTime(choices)
	var err error
	if !x.surelyFits(common) {
		choices[0], err = choose(condition, x, x.epoch())
	} else if !y.surelyFits(common) {
		choices[1], err = choose(condition, y.epoch(), y)
	}
	return choices, err
}

func compareTimes(op vector.Opcode, x, y *value) (*value, error) {
	args := []*value{x, y}
	if x.kind() != y.kind() {
		return nil, fmt.Errorf("%s cannot be compared with %s; use a numpy.datetime64 or timedelta64 to match", x, y)
	}
	if _, err := commonFrame(args); err != nil {
		return nil, err
	}
	ordered := apply(vector.And, column.Bool, isNumber(x), isNumber(y))
	if ratio := x.ticksPer(y.item()); ratio > 1 {
		x, y = comparableCounts(x, y, ratio)
	} else if ratio := y.ticksPer(x.item()); ratio > 1 {
		y, x = comparableCounts(y, x, ratio)
	}
	if op == vector.Ne {
		return apply(vector.Or, column.Bool, not(ordered), apply(op, column.Bool, x, y)), nil
	}
	return apply(vector.And, column.Bool, ordered, apply(op, column.Bool, x, y)), nil
}

// comparableCounts returns two integers that are ordered as the times are, where a unit of coarse is ratio
// units of fine. A coarse time beyond the finer unit's range is on the same side of every fine time as of 0.
func comparableCounts(coarse, fine *value, ratio int64) (*value, *value) {
	most := math.MaxInt64 / ratio
	if n := int64(coarse.bits); coarse.constant && -most <= n && n <= most {
		return count(n * ratio), fine
	}
	fits := apply(vector.And, column.Bool, apply(vector.Le, column.Bool, count(-most), coarse), apply(vector.Le, column.Bool, coarse, count(most)))
	return apply(vector.Select, column.Int64, fits, apply(vector.Mul, column.Int64, coarse, count(ratio)), coarse),
		apply(vector.Select, column.Int64, fits, fine, count(0))
}

// extremeTime is minimum or maximum for times. As in NumPy, NaT wins.
func extremeTime(op vector.Opcode, x, y *value) (*value, error) {
	lesser, greater := x, y
	if op == vector.Max {
		lesser, greater = y, x
	}
	wins, err := compareTimes(vector.Le, lesser, greater)
	if err != nil {
		return nil, err
	}
	return where(apply(vector.Or, column.Bool, wins, not(isNumber(x))), x, y)
}

// clipTimes sets aside what is above the upper limit before it applies the lower, so that a time beyond
// either limit need not fit their unit.
func clipTimes(v, low, high *value) (*value, error) {
	above, err := compareTimes(vector.Lt, high, v)
	if err != nil {
		return nil, err
	}
	if v, err = choose(above, v.epoch(), v); err != nil {
		return nil, err
	}
	if v, err = extremeTime(vector.Max, v, low); err != nil {
		return nil, err
	}
	top, err := extremeTime(vector.Max, high, low)
	if err != nil {
		return nil, err
	}
	if v, err = where(above, top, v); err != nil {
		return nil, err
	}
	return extremeTime(vector.Min, v, high)
}
