package ragged

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
)

// A column's length axis is the one that a step measures, masks, rounds up and may pad at its start. It is the first,
// unless Axes says otherwise, or the column is audio or a spectrogram, or it is measured or masked and its type
// shows that only another can vary.

// Axes gives columns their length axes. A negative one counts from the last.
type Axes struct {
	one   *int // For the measured column if that has axes, or else for every column that has several.
	named map[string]int
}

// UnmarshalJSON reads a number or an object.
func (a *Axes) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &a.one) == nil {
		return nil
	}
	if a.one = nil; json.Unmarshal(text, &a.named) != nil {
		return fmt.Errorf(`axis is %.60s; it must be a whole number, or a dict such as {"mel": 1}`, text)
	}
	return nil
}

// MarshalJSON writes what UnmarshalJSON reads.
func (a Axes) MarshalJSON() ([]byte, error) {
	if a.named != nil {
		return json.Marshal(a.named)
	}
	return json.Marshal(a.one)
}

// Layout words the axes for the identity of a step whose input has no type yet. It is empty if each is the first.
func (a Axes) Layout() string {
	if (a.one == nil || *a.one == 0) && !slices.ContainsFunc(slices.Collect(maps.Values(a.named)), func(axis int) bool { return axis != 0 }) {
		return ""
	}
	return ", axis=" + Canonical(a)
}

// Layout words the length axes for a step's identity. It is empty if each is the first.
func (p *Padder) Layout() (text string) {
	if p.axis > 0 {
		text = fmt.Sprintf(", axis%s=%d", p.field, p.axis)
	}
	for _, entry := range p.entries {
		text += entry.Layout()
	}
	return text
}

// A basis is why a column has its length axis.
type basis int

const (
	unused  basis = iota // The column is neither measured nor masked.
	certain              // It was given, or the type leaves no doubt.
	assumed              // The first axis may vary, and so may another. An AxisCheck watches them.
)

// columns returns the padder of each column of elements of type t, or nil if none is padded.
func (p *Padder) columns(t *column.Type) []*Padder {
	if t.Kind == column.Struct {
		return p.entries
	}
	return []*Padder{p}
}

// columnType returns the type of one of those columns.
func columnType(t *column.Type, f int) *column.Type {
	if t.Kind == column.Struct {
		return t.Fields[f].Type
	}
	return t
}

// subject returns the words for the padder's column.
func (p *Padder) subject() string {
	if p.field == "" {
		return "each element"
	}
	return "column " + p.field[1:len(p.field)-1]
}

// chooseAxes sets the length axes that are given, those of sound, and that of the measured column.
func (p Padding) chooseAxes(whole *Padder, t *column.Type) error {
	columns := whole.columns(t)
	for f, c := range columns {
		if axis, _, ok := columnType(t, f).TimeAxis(); ok {
			c.axis, c.basis = axis, certain
		}
	}
	var measured *Padder
	if p.Measured != nil && columns != nil && columns[p.Measured.index(t)].sizes != nil {
		measured = columns[p.Measured.index(t)]
	}
	if err := p.Axes.apply(columns, measured, t); err != nil || measured == nil || measured.basis == certain {
		return err
	}
	t = columnType(t, p.Measured.index(t))
	err := measured.findAxis(t)
	if err == nil && p.LateType && measured.axis > 0 { // States could not tell these batches from those along the first axis.
		return fmt.Errorf("%s is %s, so its length is not along its first axis. Pass axis=%d", measured.subject(), t, measured.axis)
	}
	return err
}

func (a Axes) apply(columns []*Padder, measured *Padder, t *column.Type) error {
	for _, name := range slices.Sorted(maps.Keys(a.named)) {
		f := t.FieldIndex(name)
		if f < 0 || columns == nil || columns[f].sizes == nil {
			return fmt.Errorf("axis: there is no list or tensor named %q in %s", name, t)
		} else if err := columns[f].setAxis(a.named[name]); err != nil {
			return err
		}
	}
	if a.one == nil {
		return nil
	} else if measured != nil {
		return measured.setAxis(*a.one)
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *Padder) bool { return len(c.sizes) < 2 })
	if len(columns) == 0 && *a.one != 0 && *a.one != -1 {
		return fmt.Errorf("axis is %d, but no column of %s is a tensor or a list with several axes", *a.one, t)
	}
	for _, c := range columns {
		if err := c.setAxis(*a.one); err != nil {
			return err
		}
	}
	return nil
}

func (p *Padder) setAxis(axis int) error {
	rank := len(p.sizes)
	if axis < -rank || axis >= rank {
		return fmt.Errorf("axis is %d, but %s has the shape %s. Give an axis from %d to %d",
			axis, p.subject(), column.FormatShape(p.sizes), -rank, rank-1)
	}
	p.axis, p.basis = (axis+rank)%rank, certain
	return nil
}

// findAxis chooses the length axis of a column of type t that is measured or masked, unless it has one.
func (p *Padder) findAxis(t *column.Type) error {
	if p.basis != unused {
		return nil
	}
	var varying []int
	for rank, level := 0, t; level.Elem != nil; level = level.Elem {
		shape := level.Shape
		if level.Kind == column.List {
			shape = []int{column.Unknown}
		}
		for _, size := range shape {
			if rank++; size == column.Unknown {
				varying = append(varying, rank-1)
			}
		}
	}
	switch p.basis = certain; {
	case len(varying) == 0:
	case varying[0] == 0 && len(varying) > 1:
		p.basis = assumed
	case varying[0] == 0 || p.sizes[0] != t.Shape[0]: // padded_shapes may lengthen a first axis that is fixed.
	case len(varying) == 1:
		p.axis = varying[0]
	default:
		return fmt.Errorf("%s is %s, whose first axis never varies. Say along which axis its length is, as in axis=%d",
			p.subject(), t, varying[0])
	}
	return nil
}
