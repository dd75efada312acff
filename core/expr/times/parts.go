package times

import (
	"errors"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// The parts have pandas' names and ranges. Each is computed from a clock's seconds since 1970.
func init() {
	for name, of := range map[string]func(seconds int64) int{
		"year":        func(s int64) int { return date(s).Year() },
		"quarter":     func(s int64) int { return (int(date(s).Month()) + 2) / 3 },
		"month":       func(s int64) int { return int(date(s).Month()) },
		"week":        func(s int64) int { _, week := date(s).ISOWeek(); return week },
		"day":         func(s int64) int { return date(s).Day() },
		"day_of_year": func(s int64) int { return date(s).YearDay() },
		"day_of_week": func(s int64) int { return within(s+3*secondsPerDay, 7*secondsPerDay) / secondsPerDay }, // 1970 began on a Thursday.
		"hour":        func(s int64) int { return within(s, secondsPerDay) / 3600 },
		"minute":      func(s int64) int { return within(s, 3600) / 60 },
		"second":      func(s int64) int { return within(s, 60) },
	} {
		expr.Register(expr.Definition{Name: name, Operands: 1, Op: part(of)})
	}
}

func date(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }

func within(seconds, period int64) int {
	_, rest := floorDivide(seconds, period)
	return int(rest)
}

// part gives null for NaT, since an integer has no such value.
func part(of func(seconds int64) int) expr.Func {
	return func(args []*expr.Value) (*expr.Value, error) {
		v := args[0]
		if err := needDatetimes(v); err != nil {
			return nil, err
		}
		z, err := loadZone(v.Item().Zone)
		if err != nil {
			return nil, err
		}
		scale, t := scaleOf(v.Item()), column.Scalar(column.Int64)
		return expr.Itemwise(kernel.WithItem(v.Type, t), args, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
			items, out := &operands[0], kernel.Allocate(a, t, n, dst)
			out.Valid = a.Alloc(n)
			parts, valid := mem.View[int64](out.Data), mem.View[bool](out.Valid)
			for i, ticks := range mem.View[int64](items.Data) {
				seconds, near := scale.seconds(ticks)
				if valid[i] = ticks != column.NotATime && !items.IsNull(i); valid[i] && !near {
					out.Release()
					return column.Column{}, kernel.RowErrorf(i, "%s", errTooFar)
				}
				parts[i] = int64(of(seconds + z.offsetAt(seconds)))
			}
			kernel.DropFullValidity(&out)
			return out, nil
		}), nil
	}
}

// farthest bounds the seconds from 1970 that the calendar and the zones are asked about. It is over a million years.
const farthest = 1 << 45

var errTooFar = errors.New("is more than a million years from 1970. If it was read from a number, check its unit")

// A scale turns ticks into seconds, by one of two factors.
type scale struct{ divisor, multiplier, most int64 }

func scaleOf(t *column.Type) scale {
	if t.Unit == "D" {
		return scale{1, secondsPerDay, farthest / secondsPerDay}
	}
	return scale{ticksPerSecond(t), 1, farthest}
}

// seconds rounds down. It gives 0 for a time that is not near.
func (s scale) seconds(ticks int64) (seconds int64, near bool) {
	whole, _ := floorDivide(ticks, s.divisor)
	if whole < -s.most || whole > s.most {
		return 0, false
	}
	return whole * s.multiplier, true
}
