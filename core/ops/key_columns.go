package ops

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// KeyColumns is the argument "by": the entries by which elements are compared. In a plan it is a name, a
// position in a tuple, or a list of those. nil stands for the whole element.
type KeyColumns []string

// UnmarshalJSON implements json.Unmarshaler.
func (k *KeyColumns) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	var entries []json.RawMessage
	if json.Unmarshal(text, &entries) != nil {
		entries = []json.RawMessage{text}
	}
	invalid := len(entries) == 0
	for _, entry := range entries {
		var name string
		if _, err := strconv.ParseUint(string(entry), 10, 31); err == nil {
			name = string(entry) // A tuple's fields are named by their positions.
		} else if entry[0] != '"' || json.Unmarshal(entry, &name) != nil {
			invalid = true
		}
		*k = append(*k, name)
	}
	if invalid {
		return fmt.Errorf("by is %.60s; it must be a column's name, a position in a tuple, or a list of those", text)
	}
	return nil
}

func (k KeyColumns) String() string {
	if k == nil {
		return "None"
	}
	return fmt.Sprintf("%q", []string(k))
}

// Check reports a column that elements of type t lack. t may be nil.
func (k KeyColumns) Check(t *column.Type) error {
	for _, name := range k {
		switch {
		case t == nil:
		case t.Kind != column.Struct:
			return fmt.Errorf("by is %s, but each element is a bare %s, which has no columns", strings.Join(k, ", "), t)
		case t.FieldIndex(name) < 0:
			return fmt.Errorf("by names %q, which is no column; the columns are %s", name, column.ListNames(t.Fields))
		}
	}
	return nil
}

// Of returns the keys of some rows, which it borrows.
func (k KeyColumns) Of(rows *column.Column) (RowKeys, error) {
	if k == nil {
		return RowKeys{rows}, nil
	}
	if err := k.Check(rows.Type); err != nil {
		return nil, err
	}
	keys := make(RowKeys, len(k))
	for i, name := range k {
		keys[i] = &rows.Children[rows.Type.FieldIndex(name)]
	}
	return keys, nil
}

// RowKeys are the columns by which some rows are compared.
type RowKeys []*column.Column

// Append adds a row's key to some bytes. Two keys are equal only if the values are, but a null equals a null,
// and NaN equals NaN.
func (k RowKeys) Append(key []byte, row int) []byte {
	for _, c := range k {
		key = appendValue(key, c, row)
	}
	return key
}

func appendValue(key []byte, c *column.Column, row int) []byte {
	if c.IsNull(row) {
		return append(key, 0)
	}
	key = append(key, 1)
	switch kind := c.Type.Kind; kind {
	case column.Float32:
		return appendFloat(key, float64(mem.View[float32](c.Data)[row]))
	case column.Float64:
		return appendFloat(key, mem.View[float64](c.Data)[row])
	case column.String, column.Bytes:
		text := c.BytesAt(row)
		return append(binary.AppendUvarint(key, uint64(len(text))), text...)
	case column.List, column.Tensor:
		for _, size := range c.AxesAt(row, nil) {
			key = binary.AppendUvarint(key, uint64(size))
		}
		for item, end := c.Span(row, row+1); item < end; item++ {
			key = appendValue(key, &c.Children[0], item)
		}
		return key
	case column.Struct:
		for f := range c.Children {
			key = appendValue(key, &c.Children[f], row)
		}
		return key
	default:
		return append(key, c.Data.Bytes[row*kind.Width():][:kind.Width()]...)
	}
}

func appendFloat(key []byte, x float64) []byte {
	if math.IsNaN(x) {
		x = math.NaN()
	} else if x == 0 {
		x = 0 // It may have been negative.
	}
	return binary.LittleEndian.AppendUint64(key, math.Float64bits(x))
}
