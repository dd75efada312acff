package expr

import "headrace/arrowio/column"

// Hugging Face's datasets stores an Audio or Image column as a dict of "bytes" and "path". What takes a file takes that too.

const bytesEntry = "bytes"

// HoldsFile reports whether t is such a dict.
func HoldsFile(t *column.Type) bool {
	f := t.FieldIndex(bytesEntry)
	return f >= 0 && t.Fields[f].Type.Kind == column.Bytes
}

// Files returns the bytes of such a dict, and any other value as it is.
func (v *Value) Files() (*Value, error) {
	if !HoldsFile(v.Type) {
		return v, nil
	}
	return v.Entry(bytesEntry)
}

// FileColumn is Value.Files for a column, which it borrows.
func FileColumn(c *column.Column) *column.Column {
	if !HoldsFile(c.Type) {
		return c
	}
	return &c.Children[c.Type.FieldIndex(bytesEntry)]
}
