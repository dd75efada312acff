package ragged

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"headrace/arrowio/column"
)

// Packing describes packed rows, in the words of a plan.
type Packing struct {
	Columns    ColumnRefs `json:"column"` // The tokens, and then any columns that have a value for each token.
	Length     int        `json:"length" plan:"required"`
	EOS        *PerColumn `json:"eos"` // Follows each document, even an empty one.
	Pad        PerColumn  `json:"pad"`
	Segments   bool       `json:"segments"`
	Labels     bool       `json:"labels"`
	Boundaries bool       `json:"boundaries"`
	Style      string     `json:"style"` // Plain or HuggingFace. Empty is Plain.
}

// The styles of a row.
const (
	Plain       = "plain" // The columns, and whatever Segments and Labels add.
	HuggingFace = "hf"    // The arguments of a causal model of transformers.
)

// The names that transformers has for a model's arguments.
const (
	inputIDs      = "input_ids"
	labelsName    = "labels"
	attentionMask = "attention_mask"
)

// noLabel marks a place that adds nothing to the loss. PyTorch's losses ignore this value.
const noLabel = -100

// Check reports the mistakes that can be found without the input's type.
func (p *Packing) Check() error {
	if len(p.Columns) == 0 {
		p.Columns = ColumnRefs{{}}
	}
	switch hf := p.Style == HuggingFace; {
	case p.Length < 1 || p.Length > math.MaxInt32:
		return fmt.Errorf("length is %d; it must be from 1 to 2^31 - 1", p.Length)
	case !hf && p.Style != Plain && p.Style != "":
		return fmt.Errorf(`style is %q; it must be "plain" or "hf"`, p.Style)
	case hf && !p.Segments:
		return errors.New(`style "hf" needs segments, since position_ids are what keeps its documents apart. ` +
			`To let them run together, leave the style out`)
	case hf && p.Columns.index(attentionMask) > 0:
		return errors.New(`with an "attention_mask", a model lets the documents of a row attend to each other. Leave that column out`)
	case len(p.Columns) > 1 && (p.Columns.index(labelsName) == 0 || p.Columns.index(inputIDs) > 0 && hf):
		return fmt.Errorf(`column is %s, but the tokens must come first, as in ["input_ids", "labels"]`, p.Columns)
	}
	names := map[string]bool{}
	for _, f := range p.fields(slices.Repeat([]*column.Type{column.Scalar(column.Int32)}, len(p.Columns))) {
		if names[f.Name] {
			return fmt.Errorf("column %q has the name of an entry that pack adds. Rename it with map() first", f.Name)
		}
		names[f.Name] = true
	}
	return cmp.Or(p.Pad.check("pad", p.Columns), p.EOS.check("eos", p.Columns))
}

// MayShiftTwice reports whether the rows look like a Hugging Face model's arguments, though their labels are
// shifted already, and no style says that this is meant.
func (p *Packing) MayShiftTwice() bool {
	return p.Labels && p.Style == "" && p.Columns[0].Name() == inputIDs
}

// givenLabels returns the place of the column that holds a model's labels, or -1.
func (p *Packing) givenLabels() int {
	if place := p.Columns.index(labelsName); place > 0 {
		return place
	}
	return -1
}

// copied returns the places of the columns whose values keep their type, in the order of a row's entries.
func (p *Packing) copied() (places []int) {
	for place := range p.Columns {
		if p.Style != HuggingFace || place > 0 && place != p.givenLabels() {
			places = append(places, place)
		}
	}
	return places
}

// fields returns a row's entries, given the items of each column: a model's three arguments if the style has them,
// the copied columns, and then what the other arguments add.
func (p *Packing) fields(items []*column.Type) (fields []column.Field) {
	add := func(k column.Kind, names ...string) {
		for _, name := range names {
			fields = append(fields, column.Field{Name: name, Type: column.TensorOf(column.Scalar(k), p.Length)})
		}
	}
	hf := p.Style == HuggingFace
	if hf {
		add(column.Int64, inputIDs, "position_ids", labelsName)
	}
	for _, place := range p.copied() {
		add(items[place].Kind, cmp.Or(p.Columns[place].Name(), "tokens"))
	}
	if p.Segments && !hf {
		add(column.Int32, "segment_ids", "positions")
	}
	if p.Labels && !hf {
		add(column.Int64, labelsName)
	}
	if p.Boundaries {
		fields = append(fields, column.Field{Name: "segment_boundaries", Type: column.ListOf(column.Scalar(column.Int32))})
	}
	return fields
}

// ColumnRefs is one column, or a list of a dict's entries.
type ColumnRefs []ColumnRef

// UnmarshalJSON reads what a ColumnRef does, or a list of names.
func (c *ColumnRefs) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		*c = make(ColumnRefs, 1)
		return (*c)[0].UnmarshalJSON(text)
	}
	valid := json.Unmarshal(text, (*[]ColumnRef)(c)) == nil && len(*c) > 0
	if names := c.Names(); !valid || len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(*c) {
		return fmt.Errorf("column is %.60s; a list must have the names of one or more columns, each once", text)
	}
	return nil
}

// Names returns the names of the columns that have one.
func (c ColumnRefs) Names() (names []string) {
	for _, ref := range c {
		if ref.name != "" {
			names = append(names, ref.name)
		}
	}
	return names
}

func (c ColumnRefs) index(name string) int {
	return slices.IndexFunc(c, func(ref ColumnRef) bool { return ref.name == name })
}

func (c ColumnRefs) String() string {
	if len(c) == 1 {
		return c[0].String()
	}
	keys := make([]string, len(c))
	for i, ref := range c {
		keys[i] = ref.key
	}
	return "[" + strings.Join(keys, ", ") + "]"
}

// A PerColumn is a token or, as an object, a literal for each of some columns.
type PerColumn struct {
	token  int64
	byName map[string]json.RawMessage
}

// UnmarshalJSON reads a whole number or an object.
func (v *PerColumn) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		return json.Unmarshal(text, &v.byName)
	}
	return json.Unmarshal(text, &v.token)
}

func (v PerColumn) String() string {
	if v.byName == nil {
		return fmt.Sprint(v.token)
	}
	return Canonical(v.byName)
}

func (v *PerColumn) check(argument string, columns ColumnRefs) error {
	if v == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(v.byName)) {
		if columns.index(name) < 0 {
			return fmt.Errorf("%s has a value for %q, which is not packed; column is %s", argument, name, columns)
		}
	}
	return nil
}

// of returns the literal for one of the columns, or nil if it has none.
func (v *PerColumn) of(columns ColumnRefs, place int) json.RawMessage {
	if v.byName == nil && place == 0 {
		return fmt.Append(nil, v.token)
	}
	return v.byName[columns[place].name]
}
