package expr

import (
	"fmt"

	"headrace/arrowio/column"
)

// notATime is NumPy's NaT.
const notATime = 1 << 63

var ticksPerSecond = map[string]uint64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

func finestUnit(args []*value) (unit string) {
	for _, v := range args {
		if next := v.item().Unit; ticksPerSecond[next] > ticksPerSecond[unit] {
			unit = next
		}
	}
	return unit
}

// inUnit converts a time, rounding down.
func (v *value) inUnit(unit string) *value {
	from, to := ticksPerSecond[v.item().Unit], ticksPerSecond[unit]
	if from == to {
		return v
	}
	op := opMul
	if from > to {
		op = opFloorDiv
	}
	scaled := apply(op, column.Int64, v, constantOf(column.Int64, max(from, to)/min(from, to)))
	out := apply(opSelect, column.Int64, isNumber(v), scaled, v)
	out.typ = withItem(out.typ, column.TimeOf(v.kind(), unit))
	return out
}

func compareTimes(op opcode, x, y *value) (*value, error) {
	args := []*value{x, y}
	if x.kind() != y.kind() {
		return nil, fmt.Errorf("%s cannot be compared with %s; use a numpy.datetime64 or timedelta64 to match", x, y)
	}
	if _, err := commonFrame(args); err != nil {
		return nil, err
	}
	x, y = x.inUnit(finestUnit(args)), y.inUnit(finestUnit(args))
	ordered := apply(opAnd, column.Bool, isNumber(x), isNumber(y))
	if op == opNe {
		return apply(opOr, column.Bool, not(ordered), apply(op, column.Bool, x, y)), nil
	}
	return apply(opAnd, column.Bool, ordered, apply(op, column.Bool, x, y)), nil
}
