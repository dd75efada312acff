package indexed

import (
	"context"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

// An Entry is what a format found in one file.
type Entry struct {
	// Fields are the columns to read, or nil if the file is too damaged to tell. A field that can
	// hold only nulls has no type.
	Fields []column.Field
	Names  []string // Of all the file's columns, if Fields may be only some.
	Parts  []Part

	// Decompress is set, in the place of Parts, if the file is compressed. Rows is then its count of
	// records, or -1 if it takes a pass to know.
	Decompress func(s *FileScan, from formats.Checkpoint) (Decompressor, error)
	Rows       int64

	Restarts bool // Decompress costs little from any checkpoint.

	Damage error // What stands in the way of the rest of the file, after Parts.
}

// A Catalog is a format that has seen all its files. Unless one is compressed, they make one Table.
type Catalog struct {
	Table      Table
	Starts     []int64 // The first row of each file in Table, and its end.
	Compressed bool
	Remote     bool    // Some of the files are.
	Rows       int64   // Or -1.
	Damage     []error // Each names its file.
	Limit      int
	Columns    formats.ColumnUnion // Of the files, whether they are read or not.

	numbers map[string]int
	entries []Entry
}

// newCatalog gives the files' columns one type each, matching them by name.
func newCatalog(files []storage.File, entries []Entry, limit int) (*Catalog, error) {
	c := &Catalog{Limit: limit, Starts: []int64{0}, numbers: map[string]int{}, entries: entries}
	counted, readable := true, false
	for i, e := range entries {
		c.numbers[files[i].Path], c.Remote = i, c.Remote || files[i].Remote()
		if e.Damage != nil {
			c.Damage = append(c.Damage, formats.InFile(files[i].Path, e.Damage))
		}
		readable = readable || e.Fields != nil && (e.Damage == nil || len(e.Parts) > 0 || e.Decompress != nil)
		if e.Decompress != nil {
			c.Compressed, c.Rows, counted = true, c.Rows+e.Rows, counted && e.Rows >= 0
		} else if e.Damage != nil {
			e.Parts = append(e.Parts, Failed(e.Damage))
		}
		for _, part := range e.Parts {
			if err := c.Table.Add(part); err != nil {
				return nil, formats.InFile(files[i].Path, err)
			}
		}
		entries[i].Parts, c.Starts = nil, append(c.Starts, c.Table.Len())
	}
	if !readable {
		return nil, c.Damage[0]
	}
	if c.Rows += c.Table.Len(); !counted {
		c.Rows = -1
	}
	var err error
	c.Table.Type, err = c.commonType(files)
	return c, err
}

// Doubt returns a warning if all columns are read and one seems to have been renamed between files, and otherwise "".
func (c *Catalog) Doubt() string {
	if len(c.Table.Type.Fields) < len(c.Columns.Names) {
		return ""
	}
	return c.Columns.Doubt()
}

// A Cataloged format is a Catalog in either of its forms. Its blocks do their own reading.
type Cataloged interface {
	Files(context.Context) *Files
}

// Type implements formats.Format.
func (c *Catalog) Type() *column.Type { return c.Table.Type }
