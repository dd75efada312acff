package column

import (
	"fmt"
	"math"
	"time"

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
	most := math.MaxInt64 / ratio
	out := Make(a, t, c.Len)
	values := mem.View[int64](out.Data)
	for i, v := range mem.View[int64](c.Data) {
		var exact bool
		switch {
		case v == NotATime:
			values[i], exact = v, true
		case from > to:
			values[i], exact = v*ratio, -most <= v && v <= most
		default:
			values[i], exact = v/ratio, v%ratio == 0
		}
		if !exact && !c.IsNull(i) {
			out.Release()
			return Column{}, &RowError{Row: i, Reason: DescribeTimeMismatch(v, c.Type, t)}
		}
	}
	out.Valid = c.Valid.Retain()
	return out, nil
}

// DescribeTimeMismatch completes a sentence about a time of type from that the type to cannot hold.
func DescribeTimeMismatch(ticks int64, from, to *Type) string {
	text, tick := fmt.Sprint(ticks), TickLength(from.Unit)
	if days := ticks / (TickLength("D") / tick); from.Kind == Datetime && tick > TickLength(to.Unit) && max(days, -days) < 1<<31 {
		text += time.Unix(days*86_400, 0).UTC().Format(" (2006-01-02)")
	}
	reason := fmt.Sprintf("is the %s %s, which %s cannot hold", from, text, to)
	if to.Kind == Datetime && to.Unit == "ns" {
		reason += `: nanoseconds reach from 1677 to 2262. Use "datetime64[us]" throughout, or clip() it first`
	}
	return reason
}
