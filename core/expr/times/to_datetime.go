package times

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/textvalue"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "to_datetime", Operands: 1, Op: &toDatetime{}}) }

// toDatetime reads text, or counts since 1970.
type toDatetime struct {
	Format string `json:"format"`
	Unit   string `json:"unit"`
	UTC    bool   `json:"utc"`

	layout *layout // nil for ISO 8601.
}

func (o *toDatetime) Check(*expr.Node) (err error) {
	switch {
	case o.Unit != "" && o.Format != "":
		return errors.New("give a format for text, or a unit for a count since 1970, but not both")
	case o.Unit != "" && column.TickLength(o.Unit) == 0:
		return fmt.Errorf(`the unit is %q; it must be "D", "s", "ms", "us" or "ns"`, o.Unit)
	case o.Format != "":
		o.layout, err = parseLayout(o.Format)
	}
	return err
}

func (o *toDatetime) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	switch k := v.Kind(); {
	case k == column.Datetime && o.Format == "" && o.Unit == "" && (!o.UTC || v.Item().Zone == "UTC"):
		return v, nil // Its reader has seen that it is in ISO 8601.
	case k == column.Datetime:
		return nil, fmt.Errorf("%s is a datetime already; leave to_datetime() out, or use tz_localize() to give it a zone", v)
	case (k.Integer() || k == column.Float64) && o.Unit != "":
		return o.fromCounts(v), nil
	case k.Numeric():
		return nil, fmt.Errorf(`%s must be an integer or float64 count since 1970, with a unit such as unit="s". `+
			`If it is written like 20240131, have its reader keep it as text, with dtypes=, and give a format`, v)
	case !kernel.IsText(k):
		return nil, fmt.Errorf("it takes text or numbers, not %s", v)
	case o.Unit != "":
		return nil, fmt.Errorf(`a unit is for numbers, and %s is text; use cast("int64") first`, v)
	}
	zone := ""
	if o.UTC || o.layout != nil && o.layout.zoned {
		zone = "UTC"
	}
	return mapItems(v, column.ZonedTime("us", zone), func(items *column.Column, i int) (int64, bool, error) {
		text := bytes.TrimSpace(items.BytesAt(i))
		if len(text) == 0 {
			return 0, false, nil
		}
		microseconds, err := o.read(text)
		return microseconds, true, err
	}), nil
}

func (o *toDatetime) read(text []byte) (int64, error) {
	if o.layout != nil {
		microseconds, ok := o.layout.read(text)
		if !ok {
			return 0, fmt.Errorf("has the text %.60q, which is not a time in the format %q", text, o.Format)
		}
		return microseconds, nil
	}
	t, ok := textvalue.ReadTime(text)
	if !ok {
		return 0, fmt.Errorf(`has the text %.60q, which is not a time in ISO 8601. Give its format, as in "%%d/%%m/%%Y %%H:%%M"`, text)
	} else if t.Zoned && !o.UTC {
		return 0, fmt.Errorf("has the text %.60q, which has an offset. Pass utc=True to convert such times to UTC", text)
	}
	microseconds, _ := t.Ticks(column.TickLength("us")) // Finer digits are dropped.
	return microseconds, nil
}

// fromCounts gives instants in UTC, except that days are dates. A float is rounded to microseconds.
func (o *toDatetime) fromCounts(v *expr.Value) *expr.Value {
	tooFar := fmt.Errorf("is too many %s from 1970 to be a time. Check the unit", o.Unit)
	if v.Kind() == column.Float64 {
		scale := float64(column.TickLength(o.Unit)) / float64(column.TickLength("us"))
		return mapItems(v, column.ZonedTime("us", "UTC"), func(items *column.Column, i int) (int64, bool, error) {
			whole, fraction := math.Modf(mem.View[float64](items.Data)[i])
			switch {
			case math.IsNaN(whole):
				return 0, false, nil
			case math.Abs(whole*scale) >= 1<<62:
				return 0, false, tooFar
			case scale < 1:
				return int64(math.Round(whole * scale)), true, nil
			}
			return int64(whole)*int64(scale) + int64(math.Round(fraction*scale)), true, nil
		})
	}
	item, unsigned := column.TimeOf(column.Datetime, "D"), v.Kind() == column.Uint64
	if o.Unit != "D" {
		item = column.ZonedTime(o.Unit, "UTC")
	}
	return mapItems(v.Widen(), item, func(items *column.Column, i int) (int64, bool, error) {
		count := mem.View[int64](items.Data)[i]
		if unsigned && count < 0 {
			return 0, false, tooFar
		}
		return count, true, nil
	})
}
