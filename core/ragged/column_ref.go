package ragged

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	_ "headrace/core/expr/lists"   // For length.
	_ "headrace/core/expr/numbers" // For cast.
)

// A ColumnRef names one column: an entry of a dict or tuple or, as the zero value, a bare element.
type ColumnRef struct {
	key  string // As JSON.
	name string // Of a dict's entry.
}

// UnmarshalJSON reads a name or a position.
func (c *ColumnRef) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	if json.Unmarshal(text, &c.name) != nil && json.Unmarshal(text, new(int)) != nil {
		return fmt.Errorf("column is %.60s; it must be a name, a position in a tuple, or None for a bare value", text)
	}
	c.key = string(text)
	return nil
}

// Name returns the name of the dict's entry, or "" if the column is chosen in another way.
func (c ColumnRef) Name() string { return c.name }

func (c ColumnRef) String() string {
	if c.key == "" {
		return "None"
	}
	return c.key
}

// field returns the column's path, as a column.RowError has it.
func (c ColumnRef) field() string {
	if c.key == "" {
		return ""
	}
	return "[" + c.key + "]"
}

// subject returns the words for the column at the start of a sentence.
func (c ColumnRef) subject() string {
	if c.key == "" {
		return "each element"
	}
	return "column " + c.key
}

func (c ColumnRef) expression() string { return `{"op":"col","path":[` + c.key + `]}` }

// find returns the program that takes the column out of elements of type t.
func (c ColumnRef) find(t *column.Type) (*expr.Program, error) {
	switch {
	case c.key == "" && t.Kind == column.Struct:
		return nil, fmt.Errorf("column is None, which stands for a bare value; the columns are %s", columnNames(t))
	case c.key != "" && t.Kind != column.Struct:
		return nil, fmt.Errorf("there is no column %s: each element is a bare %s; pass column=None for it", c, t)
	}
	return compile(t, "%s", c.expression())
}

func columnNames(t *column.Type) string {
	names := make([]string, len(t.Fields))
	for f := range names {
		names[f] = t.FieldLabel(f)
	}
	return strings.Join(names, ", ")
}

// firstNull returns the first row that is null, or -1.
func firstNull(c *column.Column) int { return bytes.IndexByte(c.Valid.Bytes, 0) }

const nullCure = ". Replace nulls first with fill_null(), or filter them out"

// A Measurer measures one column of each element.
type Measurer struct {
	Counts bool // The lengths are whole numbers, and not such as seconds.

	choice  ColumnRef
	program *expr.Program
}

// NewRuler returns the ruler for elements of type t, whose lengths are of kind Int64 or Float64. A column of
// integers is itself the length, and for Float64 so is one of floats.
func NewRuler(t *column.Type, choice ColumnRef, kind column.Kind) (*Measurer, error) {
	found, err := choice.find(t)
	if err != nil {
		return nil, err
	}
	own, length, numbers := found.Type().Kind, choice.expression(), "integers"
	if kind.Float() {
		numbers = "numbers"
	}
	if given := own.Integer() || own.Float() && kind.Float(); !given {
		length = `{"op":"length","args":[` + length + `]}`
	}
	program, err := compile(t, `{"op":"cast","dtype":"%s","args":[%s]}`, kind, length)
	if err != nil {
		return nil, fmt.Errorf("%s is %s, which has no length. Choose a list, a tensor, text, or %s that "+
			"give the length", choice.subject(), found.Type(), numbers)
	}
	return &Measurer{!own.Float(), choice, program}, nil
}

// Lengths returns a number for each row, or a column.RowError for one that has no length.
func (m *Measurer) Lengths(a *mem.Account, rows *column.Column) (column.Column, error) {
	lengths, err := m.program.Run(a, rows, nil, nil)
	if row := firstNull(&lengths); row >= 0 {
		lengths.Release()
		return column.Column{}, m.Blame(row, "is null, so it has no length"+nullCure)
	}
	return lengths, err
}

// Blame returns the column.RowError for a row of the measured column.
func (m *Measurer) Blame(row int, reason string) error {
	return &column.RowError{Row: row, Field: m.choice.field(), Reason: reason}
}
