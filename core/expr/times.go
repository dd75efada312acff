package expr

import (
	"cmp"
	"fmt"

	"headrace/arrowio/column"
)

// notATime is NumPy's NaT.
const notATime = 1 << 63

// commonTime returns the type that holds times of one kind: the finest unit, and the first zone.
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

// asTime converts a time, rounding down. Its count stays one from 1970 in UTC, whatever the zones.
func (v *value) asTime(t *column.Type) *value {
	if v.item() == t {
		return v
	}
	from, to := column.TickLength(v.item().Unit), column.TickLength(t.Unit)
	op := opMul
	if from < to {
		op = opFloorDiv
	}
	scaled := apply(op, column.Int64, v, constantOf(column.Int64, uint64(max(from, to)/min(from, to))))
	out := apply(opSelect, column.Int64, isNumber(v), scaled, v)
	out.typ = withItem(out.typ, t)
	return out
}

// castTime keeps v's zone unless t names another, or is a date, which has none.
func (v *value) castTime(t *column.Type) *value {
	if t.Kind == column.Datetime && t.Unit != "D" {
		t = column.ZonedTime(t.Unit, cmp.Or(t.Zone, v.item().Zone))
	}
	return v.asTime(t)
}

func compareTimes(op opcode, x, y *value) (*value, error) {
	args := []*value{x, y}
	if x.kind() != y.kind() {
		return nil, fmt.Errorf("%s cannot be compared with %s; use a numpy.datetime64 or timedelta64 to match", x, y)
	}
	if _, err := commonFrame(args); err != nil {
		return nil, err
	}
	x, y = x.asTime(commonTime(args)), y.asTime(commonTime(args))
	ordered := apply(opAnd, column.Bool, isNumber(x), isNumber(y))
	if op == opNe {
		return apply(opOr, column.Bool, not(ordered), apply(op, column.Bool, x, y)), nil
	}
	return apply(opAnd, column.Bool, ordered, apply(op, column.Bool, x, y)), nil
}
