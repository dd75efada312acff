// Package writers turns rows into the bytes of a file: Parquet, a WebDataset shard, or Megatron-LM's tokens.
//
// A format does no more than that. Cutting a dataset into files, naming them and publishing them are the
// caller's. What a format writes, its reader gives back with the same types and values. It refuses a type for
// which it cannot promise that. The bytes depend only on the rows, and on how they are cut into calls of Write.
package writers

import (
	"bufio"

	"headrace/arrowio/column"
)

// A Format writes files whose rows all have the type that it was made for.
type Format interface {
	// Create starts a file, or several that belong together. first is the number of its first row in the dataset.
	Create(out []*bufio.Writer, first int64) (File, error)

	// WorkingBytes returns about how much memory writing these rows takes beside them.
	WorkingBytes(rows *column.Column) int64
}

// A File is open for more rows. One that is abandoned needs no closing.
type File interface {
	// Write borrows rows. One that cannot be stored is a column.RowError.
	Write(rows *column.Column) error

	// Close writes whatever comes after the rows.
	Close() error
}

// RecordOf returns the type of a file's rows, given that of the elements. An element that is neither a dict nor a
// tuple is the column "value".
func RecordOf(element *column.Type) *column.Type {
	if element.Kind == column.Struct {
		return element
	}
	return column.StructOf([]column.Field{{Name: "value", Type: element}}, false)
}

// columnsOf returns rows as the fields of RecordOf their type, without taking a reference.
func columnsOf(rows *column.Column) ([]column.Column, error) {
	if rows.Type.Kind != column.Struct {
		return []column.Column{*rows}, nil
	} else if row := firstNull(rows, 0, rows.Len); row >= 0 {
		return nil, &column.RowError{Row: row, Reason: "is null as a whole, which no row of a file can be. Filter such elements out"}
	}
	return rows.Children, nil
}

// firstNull returns the first null among rows from to end, or -1.
func firstNull(c *column.Column, from, end int) int {
	for row := from; row < end && c.Valid.Present(); row++ {
		if c.IsNull(row) {
			return row
		}
	}
	return -1
}
