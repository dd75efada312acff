package ragged

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"headrace/arrowio/column"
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

// index returns the column's place in a dict or tuple that has it, or 0 for a bare element.
func (c ColumnRef) index(t *column.Type) int {
	if c.key == "" {
		return 0
	} else if position, err := strconv.Atoi(c.key); err == nil {
		return (position + len(t.Fields)) % len(t.Fields)
	}
	return t.FieldIndex(c.name)
}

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
