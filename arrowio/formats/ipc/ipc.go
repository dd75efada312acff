// Package ipc reads Arrow's IPC files and streams, of which Feather v2 and the files of Hugging
// Face's datasets are cases. It also writes the IPC files that caches and Ray's actors use.
//
// Options.Open trusts nothing in a file. It reads only the metadata up front, and then the bytes of the
// rows that are asked for. Arrow Go's reader loads whole batches, trusts their offsets, and takes some
// streams that are cut short for whole ones.
//
// ReadFooter and ReadBatch are only for what a Writer wrote, and give its columns back without a copy.
package ipc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

// Options say how files are read.
type Options struct {
	Columns                  []string     // nil for all.
	Dtypes                   *column.Type // nil for the stored ones.
	MaxRecordBytes, MaxDepth int

	layouts sync.Map // By schema, so that files which share one are read together.
}

// Open reads the metadata of every batch of the files.
func (o *Options) Open(files []storage.File) (*indexed.Catalog, error) {
	if o.MaxDepth < 1 || o.MaxDepth > fromarrow.MaxDepth {
		return nil, fmt.Errorf("max_depth is %d; it must be 1 to %d", o.MaxDepth, fromarrow.MaxDepth)
	}
	catalog, err := indexed.Open(files, o.MaxRecordBytes, o.inspect)
	if err != nil {
		return nil, err
	}
	// Each file has taken what concerns it of columns= and dtypes=, so only all of them can tell a wrong name.
	if _, err := formats.Select(catalog.Columns.Names, o.Columns); err != nil {
		return nil, fmt.Errorf("%s: %w", files[0].Path, err)
	}
	fields, err := formats.SelectFrom(catalog.Table.Type.Fields, func(f column.Field) string { return f.Name }, o.Columns)
	if err == nil {
		catalog.Table.Type, err = fromarrow.Declare(column.StructOf(fields, false), o.Dtypes)
	}
	return catalog, err
}

func (o *Options) inspect(stored *storage.File, reader *storage.Reader) (e indexed.Entry, err error) {
	f, err := o.open(stored, reader)
	defer f.close()
	if err != nil {
		return e, err
	}
	e.Fields, e.Names = append([]column.Field{}, f.record.Fields...), f.all.Names()
	for i, l := range f.chosen.Children {
		if l.IsNull() {
			e.Fields[i].Type = nil
		}
	}
	compressed, lastIsPart := f.codec != compression.Plain, false
	for f.codec == compression.Plain {
		var b *batch
		if b, err = f.next(); err != nil {
			break
		}
		if compressed, e.Rows = compressed || b.compressed, e.Rows+int64(b.Len); e.Rows > indexed.MaxRows {
			return indexed.Entry{}, errMetadata
		} else if lastIsPart = !compressed && b.Len > 0; lastIsPart {
			e.Parts = append(e.Parts, indexed.Part{Rows: b.Len, Bytes: b.Bytes(), Decoder: f.rows, Data: &b.Array})
		}
	}
	if errors.Is(err, storage.ErrZeros) && lastIsPart {
		e.Parts = e.Parts[:len(e.Parts)-1] // The zeros may have begun in its body, which has no checksum.
	}
	if e.Restarts = f.codec == compression.Plain; compressed {
		if e.Parts, e.Decompress = nil, o.decompressor(stored); err != io.EOF {
			e.Rows = -1
		}
	}
	if e.Parts = slices.Clip(e.Parts); err == io.EOF {
		err = nil
	}
	return e, err
}
