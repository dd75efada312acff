package times

import (
	"errors"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
)

// The parts have pandas' names and ranges. Each is computed from a clock's seconds since 1970.
func init() {
	date := func(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
	within := func(seconds, period int64) int {
		_, rest := floorDivide(seconds, period)
		return int(rest)
	}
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
		toSeconds := secondsOf(v.Item())
		return mapItems(v, column.Scalar(column.Int64), func(items *column.Column, i int) (int64, bool, error) {
			ticks := mem.View[int64](items.Data)[i]
			if ticks == column.NotATime {
				return 0, false, nil
			}
			seconds, err := toSeconds(ticks)
			return int64(of(seconds + z.offsetAt(seconds))), true, err
		}), nil
	}
}

// farthest bounds the seconds from 1970 that the calendar and the zones are asked about. It is over a million years.
const farthest = 1 << 45

var errTooFar = errors.New("is more than a million years from 1970. If it was read from a number, check its unit")

// secondsOf returns the function that rounds t's ticks down to seconds.
func secondsOf(t *column.Type) func(ticks int64) (int64, error) {
	per, times := ticksPerSecond(t), int64(1)
	if t.Unit == "D" {
		per, times = 1, secondsPerDay
	}
	most := farthest / times
	return func(ticks int64) (int64, error) {
		whole, _ := floorDivide(ticks, per)
		if whole < -most || whole > most {
			return 0, errTooFar
		}
		return whole * times, nil
	}
}
