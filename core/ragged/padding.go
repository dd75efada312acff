package ragged

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"headrace/arrowio/column"
)

// Padding says how to pad, in the words of a plan. Shapes and Values may follow the elements'
// structure, with a list for a tuple and {"entries": {NAME: ...}} for a dict. What is null or left
// out is padded to the largest in its batch, with zeros or empty text.
type Padding struct {
	PadOptions
	Shapes   json.RawMessage // For one value, a list of sizes, in which null or -1 is the largest.
	Measured *ColumnRef      // The column by whose length the step groups elements, if any.
	LateType bool            // The elements' type was unknown when the step was described.
	ForModel bool            // The batches are a language model's, if they have input_ids and labels.
}

// PadOptions are the arguments of every step that pads. Side, Multiple and Masks are about each value's length axis.
type PadOptions struct {
	Values   json.RawMessage `json:"padding_values"` // A literal also stands for every value beneath it that is of its sort.
	Side     string          `json:"padding_side"`
	Multiple *int            `json:"pad_to_multiple_of"` // Rounds up a length that is the largest in its batch.
	Masks    Masks           `json:"mask"`
	Axes     Axes            `json:"axis"`
}

const left = "left"

// Check reports the mistakes that can be found without the input's type.
func (o *PadOptions) Check() error {
	switch {
	case o.Side != "" && o.Side != "right" && o.Side != left:
		return fmt.Errorf(`padding_side is %q; it must be "right" or "left"`, o.Side)
	case o.Multiple != nil && (*o.Multiple < 1 || *o.Multiple > math.MaxInt32):
		return fmt.Errorf("pad_to_multiple_of is %d; it must be from 1 to 2^31 - 1", *o.Multiple)
	}
	return nil
}

// Layout words the options other than Values and Axes for a step's identity. It is empty where they have their defaults.
func (o *PadOptions) Layout() (text string) {
	if o.Side == left {
		text += ", padding_side=left"
	}
	if o.Multiple != nil {
		text += fmt.Sprint(", pad_to_multiple_of=", *o.Multiple)
	}
	if len(o.Masks) > 0 {
		text += ", mask=" + Canonical(o.Masks)
	}
	return text
}

// A Padder pads one part of the elements of one type. It is immutable.
//
// Every list becomes an axis, so a list of dicts becomes a dict of tensors.
type Padder struct {
	Type *column.Type // Of one padded row.

	field   string    // As a column.RowError has it.
	path    []int     // The child to take at each level, from the element down.
	entries []*Padder // Of a dict or tuple.
	sizes   []int     // Of each axis, or column.Unknown. nil if the rows are copied as they are.
	limited bool      // A row may be longer than sizes allows.
	value   []byte
	axis    int     // The length axis.
	basis   basis   // Of that choice.
	left    bool    // The length axis is padded at its start.
	step    int     // A length axis that varies is padded to a multiple of this.
	masked  *Padder // Set in the place of all the above for the mask of that one's padding.
}

// For returns the padder for elements of type t.
func (p Padding) For(t *column.Type) (*Padder, error) {
	padder, err := p.build(t, Padder{}, false)
	if err != nil {
		return nil, err
	}
	if err := p.chooseAxes(padder, t); err != nil {
		return nil, err
	}
	return padder, p.addMasks(padder, t)
}

// build is given the place of a part in at, and in at.sizes the axes above it.
func (p Padding) build(t *column.Type, at Padder, sharedValue bool) (*Padder, error) {
	inner := at
	for t.Elem != nil {
		axes := t.Shape
		if t.Kind == column.List {
			axes = []int{column.Unknown}
		}
		t, inner.path, inner.sizes = t.Elem, slices.Concat(inner.path, []int{0}), slices.Concat(inner.sizes, axes)
	}
	if t.Kind != column.Struct {
		return p.buildValue(t, inner, sharedValue)
	}

	shapes, err := entriesOf("padded_shapes", p.Shapes, t)
	if err == nil && shapes == nil && !isNull(p.Shapes) {
		err = fmt.Errorf("padded_shapes has %.60s where the elements have the columns %s. Give it their structure", p.Shapes, columnNames(t))
	}
	if err != nil {
		return nil, err
	}
	values, err := entriesOf("padding_values", p.Values, t)
	if err != nil {
		return nil, err
	}
	out, fields := Padder{path: inner.path}, slices.Clone(t.Fields)
	for f, field := range fields {
		part := p
		if part.Shapes = shapes[field.Name]; values != nil {
			part.Values = values[field.Name]
		}
		shared := values == nil
		if field.Name == labelsName && inner.path == nil && p.ignoresLabels() && p.lacksLabelValue(t) {
			part.Values, shared = ignoredLabel, false
		}
		place := Padder{field: at.field + "[" + t.FieldLabel(f) + "]", path: slices.Concat(inner.path, []int{f}), sizes: inner.sizes}
		entry, err := part.build(field.Type, place, shared)
		if err != nil {
			return nil, err
		}
		out.entries, fields[f].Type = append(out.entries, entry), entry.Type
	}
	out.Type = column.StructOf(fields, t.Tuple)
	if inner.sizes == nil && !slices.ContainsFunc(out.entries, (*Padder).pads) {
		out.entries = nil
	}
	return &out, nil
}

// pads reports whether rows need more than a copy.
func (p *Padder) pads() bool { return p.sizes != nil || p.entries != nil }

func isNull(setting json.RawMessage) bool { return setting == nil || string(setting) == "null" }

// entriesOf returns a setting for each of a struct's fields, or nil if it has no structure.
func entriesOf(argument string, setting json.RawMessage, t *column.Type) (map[string]json.RawMessage, error) {
	var list []json.RawMessage
	var dict struct{ Entries map[string]json.RawMessage }
	if json.Unmarshal(setting, &list) == nil && list != nil {
		if !t.Tuple || len(list) != len(t.Fields) {
			return nil, fmt.Errorf("%s has a sequence of %d where the elements have the columns %s. Give it their structure",
				argument, len(list), columnNames(t))
		}
		dict.Entries = map[string]json.RawMessage{}
		for i, entry := range list {
			dict.Entries[strconv.Itoa(i)] = entry
		}
		return dict.Entries, nil
	}
	_ = json.Unmarshal(setting, &dict) // Anything else has no structure.
	for _, name := range slices.Sorted(maps.Keys(dict.Entries)) {
		if t.FieldIndex(name) < 0 {
			return nil, fmt.Errorf("%s: there is no column %q; the columns are %s", argument, name, columnNames(t))
		}
	}
	return dict.Entries, nil
}

func (p Padding) buildValue(item *column.Type, out Padder, sharedValue bool) (*Padder, error) {
	subject := "the value"
	if out.field != "" {
		subject = "field " + out.field
	}
	own := out.sizes
	sizes, err := paddedSizes(p.Shapes, own)
	if err != nil {
		return nil, fmt.Errorf("padded_shapes has %.60s for %s, whose shape is %s; %w", p.Shapes, subject, column.FormatShape(own), err)
	}
	out.Type, out.sizes, out.limited = column.TensorOf(item, sizes...), sizes, !slices.Equal(sizes, own)
	if len(sizes) == 0 {
		out.sizes = nil
		return &out, nil
	}
	if item.JSON && (out.limited || slices.Contains(sizes, column.Unknown)) {
		return nil, fmt.Errorf("%s is a list of JSON values, which cannot be padded. Leave it out, or %s", subject, column.DeclareJSON)
	}
	out.value, out.left, out.step = make([]byte, item.Kind.Width()), p.Side == left, 1
	if p.Multiple != nil {
		out.step = *p.Multiple
	}
	isText := item.Kind == column.String || item.Kind == column.Bytes
	switch fixed := !out.limited && !slices.Contains(sizes, column.Unknown); {
	case fixed, isNull(p.Values), string(p.Values) == "0":
	case sharedValue && (isText != isTextLiteral(p.Values) || !isText && !item.Kind.Numeric()):
	case !isText && !item.Kind.Numeric():
		return nil, fmt.Errorf("padding_values: %s holds %s, which can be padded only with 0", subject, item)
	default:
		if out.value, err = constant(p.Values, item); err != nil {
			return nil, fmt.Errorf("padding_values: %w, which %s holds. Give each column its own value, or cast this one", err, subject)
		}
	}
	return &out, nil
}

func isTextLiteral(literal json.RawMessage) bool {
	var tagged struct{ Bytes *string }
	return literal[0] == '"' || json.Unmarshal(literal, &tagged) == nil && tagged.Bytes != nil
}

// paddedSizes returns the size of each axis after padding, given those that the type knows.
func paddedSizes(setting json.RawMessage, own []int) ([]int, error) {
	if isNull(setting) {
		return own, nil
	}
	if setting[0] != '[' {
		setting = fmt.Appendf(nil, "[%s]", setting)
	}
	var given []*int
	if json.Unmarshal(setting, &given) != nil || len(given) != len(own) {
		return nil, fmt.Errorf("give a size or None for each of its %d axes", len(own))
	}
	sizes, values := slices.Clone(own), 1.0
	for axis, size := range given {
		if size == nil || *size == column.Unknown {
			continue
		}
		if values *= float64(max(*size, 1)); *size < max(own[axis], 0) || values > math.MaxInt32 {
			return nil, fmt.Errorf("axis %d must have %d or more, and a row under 2^31 values", axis, max(own[axis], 0))
		}
		sizes[axis] = *size
	}
	return sizes, nil
}
