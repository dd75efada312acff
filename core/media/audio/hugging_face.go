package audio

import (
	"headrace/arrowio/column"
	"headrace/core/expr"
)

// Hugging Face's datasets stores an Audio column as a dict of "bytes" and "path". What takes a file takes that too.

const bytesEntry = "bytes"

func holdsFile(t *column.Type) bool {
	f := t.FieldIndex(bytesEntry)
	return f >= 0 && t.Fields[f].Type.Kind == column.Bytes
}

// filesIn returns the bytes of such a dict, and any other value as it is.
func filesIn(v *expr.Value) (*expr.Value, error) {
	if !holdsFile(v.Type) {
		return v, nil
	}
	return v.Entry(bytesEntry)
}

// fileColumn is filesIn for a column, which it borrows.
func fileColumn(c *column.Column) *column.Column {
	if !holdsFile(c.Type) {
		return c
	}
	return &c.Children[c.Type.FieldIndex(bytesEntry)]
}
