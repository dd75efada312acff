// Package times defines the expressions that read times from text, take them apart, and move them between zones.
//
// A datetime with a zone counts from 1970 in UTC, and its parts are those on the clocks of that zone. One without a
// zone is only a clock's reading. Sums and differences are in package numbers.
package times

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

const secondsPerDay = 86_400

func needDatetimes(v *expr.Value) error {
	switch k := v.Kind(); {
	case k == column.Datetime:
		return nil
	case k == column.Timedelta:
		return fmt.Errorf("it takes a datetime, not %s; use total_seconds(), or divide it by a timedelta", v)
	case kernel.IsText(k) || k.Numeric():
		return fmt.Errorf("it takes a datetime, not %s; use to_datetime() first", v)
	}
	return fmt.Errorf("it takes a datetime, not %s", v)
}

// floorDivide rounds down, so that the remainder is never negative. y is positive.
func floorDivide(x, y int64) (quotient, remainder int64) {
	if quotient, remainder = x/y, x%y; remainder < 0 {
		return quotient - 1, remainder + y
	}
	return quotient, remainder
}

func ticksPerSecond(t *column.Type) int64 { return column.TickLength("s") / column.TickLength(t.Unit) }

// An itemFunc computes one item of 64 bits, which may be null. Its error completes the phrase `field "x" ...`.
type itemFunc func(items *column.Column, i int) (result int64, present bool, err error)

// mapItems applies f to each of v's items that is not null.
func mapItems(v *expr.Value, item *column.Type, f itemFunc) *expr.Value {
	return expr.Itemwise(kernel.WithItem(v.Type, item), []*expr.Value{v}, func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error) {
		items, out := &operands[0], kernel.Allocate(a, item, n, dst)
		out.Valid = a.Alloc(n)
		results, valid := mem.View[int64](out.Data), mem.View[bool](out.Valid)
		for i := range results {
			var err error
			if items.IsNull(i) {
				results[i], valid[i] = 0, false
			} else if results[i], valid[i], err = f(items, i); err != nil {
				out.Release()
				return column.Column{}, kernel.RowErrorf(i, "%s", err)
			}
		}
		kernel.DropFullValidity(&out)
		return out, nil
	})
}
