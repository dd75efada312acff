package column

import (
	"fmt"
	"math"

	"headrace/arrowio/mem"
)

// NotATime is NumPy's NaT, which is the same in every unit.
const NotATime = math.MinInt64

var tickLengths = map[string]int64{"D": 86_400e9, "s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}

// TickLength returns the nanoseconds in a unit of time.
func TickLength(unit string) int64 { return tickLengths[unit] }

func convertTimes(a *mem.Account, c *Column, t *Type) (Column, error) {
	from, to := TickLength(c.Type.Unit), TickLength(t.Unit)
	if from == to {
		out := c.Retain()
		out.Type = t
		return out, nil
	}
	ratio := max(from, to) / min(from, to)
	out := Make(a, t, c.Len)
	values := mem.View[int64](out.Data)
	for i, v := range mem.View[int64](c.Data) {
		var exact bool
		switch {
		case v == NotATime:
			values[i], exact = v, true
		case from > to:
			values[i] = v * ratio
			exact = values[i]/ratio == v
		default:
			values[i], exact = v/ratio, v%ratio == 0
		}
		if !exact && !c.IsNull(i) {
			out.Release()
			return Column{}, &RowError{Row: i, Reason: fmt.Sprintf("is the %s %d, which %s cannot hold", c.Type, v, t)}
		}
	}
	out.Valid = c.Valid.Retain()
	return out, nil
}
