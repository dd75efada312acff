package times

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() {
	expr.Register(
		expr.Definition{Name: "tz_convert", Operands: 1, Op: &convertZone{}},
		expr.Definition{Name: "tz_localize", Operands: 1, Op: &localize{Ambiguous: "raise", Nonexistent: "raise"}},
	)
}

// convertZone keeps each instant, and changes the zone on whose clocks it is read.
type convertZone struct {
	Zone string `json:"tz" expr:"required"`

	zone *zone
}

func (o *convertZone) Check(*expr.Node) (err error) {
	if o.Zone == "" {
		return errors.New(`the zone is empty; write a name such as "Europe/Paris" or "UTC"`)
	}
	o.zone, err = loadZone(o.Zone)
	return err
}

func (o *convertZone) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needDatetimes(v); err != nil {
		return nil, err
	} else if v.Item().Zone == "" {
		return nil, fmt.Errorf(`%s has no time zone to convert from; say which it is in first, as with tz_localize("UTC")`, v)
	}
	item := column.ZonedTime(v.Item().Unit, o.Zone)
	return expr.Itemwise(kernel.WithItem(v.Type, item), c.Operands, func(_ *mem.Account, operands []column.Column, _ int, _ mem.Buffer) (column.Column, error) {
		out := operands[0].Retain()
		out.Type = item
		return out, nil
	}), nil
}

// localize keeps each clock's reading, and finds the instant at which the zone's clocks showed it.
type localize struct {
	convertZone
	Ambiguous   string `json:"ambiguous"`
	Nonexistent string `json:"nonexistent"`
}

func (o *localize) Check(n *expr.Node) error {
	if choices := []string{"raise", "earliest", "latest", "null"}; !slices.Contains(choices, o.Ambiguous) {
		return fmt.Errorf("ambiguous is %q; it must be one of %q", o.Ambiguous, choices)
	} else if choices := []string{"raise", "null"}; !slices.Contains(choices, o.Nonexistent) {
		return fmt.Errorf("nonexistent is %q; it must be one of %q", o.Nonexistent, choices)
	}
	return o.convertZone.Check(n)
}

func (o *localize) Compile(c *expr.Call) (*expr.Value, error) {
	v := c.Operands[0]
	if err := needDatetimes(v); err != nil {
		return nil, err
	} else if v.Item().Zone != "" {
		return nil, fmt.Errorf("%s has a time zone already; use tz_convert() to change it", v)
	}
	isDate, item := v.Item().Unit == "D", column.ZonedTime("s", o.Zone)
	if !isDate {
		item = column.ZonedTime(v.Item().Unit, o.Zone)
	}
	scale, per := scaleOf(v.Item()), ticksPerSecond(item)
	return mapItems(v, item, func(items *column.Column, i int) (int64, bool, error) {
		ticks := mem.View[int64](items.Data)[i]
		if ticks == column.NotATime {
			return ticks, true, nil
		}
		reading, near := scale.seconds(ticks)
		if !near {
			return 0, false, errTooFar
		} else if isDate {
			ticks = reading
		}
		offset, present, err := o.offsetOf(reading)
		instant := ticks - offset*per
		if (instant < ticks) != (offset > 0) || instant == column.NotATime {
			err = fmt.Errorf("is a time that %s cannot hold; cast it to a coarser unit first", item)
		}
		return instant, present, err
	}), nil
}

func (o *localize) offsetOf(reading int64) (offset int64, present bool, err error) {
	before, after, underBefore, underAfter := o.zone.offsetsOf(reading)
	twice, never := underBefore && underAfter && before != after, !underBefore && !underAfter
	switch {
	case twice && o.Ambiguous == "null", never && o.Nonexistent == "null":
		return 0, false, nil
	case twice && o.Ambiguous == "raise":
		return 0, false, fmt.Errorf(`is %s, which the clocks of %s showed twice. Pass ambiguous="earliest", "latest" or "null"`, spell(reading), o.Zone)
	case never:
		return 0, false, fmt.Errorf(`is %s, which the clocks of %s skipped. Check the zone, or pass nonexistent="null"`, spell(reading), o.Zone)
	case !underBefore || twice && o.Ambiguous == "latest":
		return after, true, nil
	}
	return before, true, nil
}

func spell(reading int64) string { return time.Unix(reading, 0).UTC().Format(time.DateTime) }
