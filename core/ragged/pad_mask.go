package ragged

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Masks names the entries that tell a column's own items from its padding, and gives the column of each.
// An empty column is to be found.
type Masks map[string]string

// UnmarshalJSON reads a boolean, a mask's name, or an object.
func (m *Masks) UnmarshalJSON(text []byte) error {
	var wanted bool
	var name string
	switch {
	case json.Unmarshal(text, &wanted) == nil:
		if wanted {
			*m = Masks{attentionMask: ""}
		}
	case json.Unmarshal(text, &name) == nil && name != "":
		*m = Masks{name: ""}
	case json.Unmarshal(text, (*map[string]string)(m)) != nil:
		return fmt.Errorf(`mask is %.60s; it must be True, the mask's name, or a dict such as {"attention_mask": "input_ids"}`, text)
	}
	return nil
}

// addMasks adds an entry for each mask to the padder of whole elements of type t.
func (p Padding) addMasks(to *Padder, t *column.Type) error {
	if len(p.Masks) == 0 {
		return nil
	} else if t.Kind != column.Struct || t.Tuple {
		return fmt.Errorf(`mask adds an entry to a dict, and the elements are %s. Name them first, as in map({"input_ids": hr.col()})`, t)
	}
	fields := slices.Clone(to.Type.Fields)
	for _, name := range slices.Sorted(maps.Keys(p.Masks)) {
		if t.FieldIndex(name) >= 0 {
			return fmt.Errorf("mask would add %q, which the elements have already. Leave that column out, or give the mask "+
				`another name, as in mask={"NAME": "COLUMN"}`, name)
		}
		of, err := p.maskedColumn(to, t, p.Masks[name])
		if err != nil {
			return err
		}
		if f := slices.Index(to.entries, of); f >= 0 {
			if err := of.findAxis(t.Fields[f].Type); err != nil {
				return err
			}
		}
		mask := &Padder{Type: column.TensorOf(column.Scalar(column.Int64), of.sizes[of.axis]), masked: of}
		to.entries, fields = append(to.entries, mask), append(fields, column.Field{Name: name, Type: mask.Type})
	}
	to.Type = column.StructOf(fields, false)
	return nil
}

// maskedColumn returns the padder of the named column. With no name that is the measured column, the input_ids,
// or else the only one whose length varies.
func (p Padding) maskedColumn(whole *Padder, t *column.Type, name string) (*Padder, error) {
	padded := map[string]*Padder{}
	var varying []string
	for f, entry := range whole.entries[:min(len(whole.entries), len(t.Fields))] {
		for t.Fields[f].Type.Elem != nil && len(entry.entries) > 0 { // The entries of a list of dicts share its length.
			entry = entry.entries[0]
		}
		if entry.sizes != nil {
			if padded[t.Fields[f].Name] = entry; !t.Fields[f].Type.FixedShape() {
				varying = append(varying, t.Fields[f].Name)
			}
		}
	}
	switch {
	case name != "" && padded[name] == nil:
		return nil, fmt.Errorf("mask: there is no list or tensor named %q; the columns are %s", name, columnNames(t))
	case name != "":
		return padded[name], nil
	case p.Measured != nil && padded[p.Measured.name] != nil:
		return padded[p.Measured.name], nil
	case padded[inputIDs] != nil:
		return padded[inputIDs], nil
	case len(varying) == 1:
		return padded[varying[0]], nil
	case len(varying) == 0:
		return nil, errors.New("mask: no column varies in length, so there is no padding to mark")
	}
	return nil, fmt.Errorf(`mask: the columns %s may differ in length. Say which one it marks, as in mask={"attention_mask": %q}`,
		column.QuoteNames(varying), varying[0])
}

// mask returns 1 for each item along the length axis of the masked column's picked rows, and 0 for their padding.
func (p *Padder) mask(a *mem.Account, sources []*column.Column, picks []column.Pick, mostBytes int64) (column.Column, error) {
	of := p.masked
	lengths, shape := make([]int, len(picks)), make([]int, len(of.sizes))
	for i, pick := range picks {
		shape[of.axis] = 0
		measure(sources[pick.Source()], of.path, pick.Row(), pick.Row()+1, shape)
		lengths[i] = shape[of.axis]
	}
	width := of.paddedLength(slices.Max(lengths))
	if err := checkSize(float64(len(picks))*float64(width), 8, mostBytes); err != nil {
		return column.Column{}, err
	}
	values := column.Make(a, p.Type.Elem, len(picks)*width)
	clear(values.Data.Bytes)
	for i, length := range lengths {
		fill(mem.View[int64](values.Data)[i*width+of.indent(length, width):][:length], []int64{1})
	}
	return column.Shaped(a, p.Type, values, slices.Repeat([]int32{int32(width)}, len(picks))), nil
}
