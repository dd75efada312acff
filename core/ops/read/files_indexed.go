package read

import (
	"context"
	"errors"
	"fmt"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
)

// IndexedFiles is Files for formats whose rows can be found by number. It is read by index, unless
// a file is compressed or the arguments ask for the files to be interleaved.
type IndexedFiles struct {
	Files
	Limit int `json:"max_record_bytes"`

	catalog *indexed.Catalog
}

func (f *IndexedFiles) describe(n *core.Node, wanted func(string) bool, open func() (*indexed.Catalog, error)) error {
	err := f.Files.describe(n, wanted, func([]storage.File) (_ formats.Format, err error) {
		if f.catalog, err = open(); err != nil {
			return nil, err
		}
		return f.catalog.Format(), nil
	})
	if errors.As(err, new(formats.FileError)) {
		return core.AsError(err, core.DataError)
	} else if err != nil {
		return err
	}
	if doubt := f.catalog.Doubt(); doubt != "" {
		n.Warn("%s: %s.", n.Name, doubt)
	}
	if n.Indexed = !f.catalog.Compressed && !f.Shuffle && f.cycle() == 1; f.catalog.Rows >= 0 {
		n.Length = f.catalog.Rows
	}
	return nil
}

// Index implements core.Indexer.
func (f *IndexedFiles) Index(s *core.Scope) core.Index {
	places := make([]ops.Tagger, len(f.files))
	for i, file := range f.files {
		places[i] = ops.NewTagger(s, file.UniqueName(), core.FileLocation(file.Path, func(record int64) string {
			return fmt.Sprintf("%s, record %d", file.Path, record)
		}))
	}
	files := f.catalog.Files(s.Context)
	files.Map(f.mapFiles(s, f.catalog.Table.RowBytes()))
	context.AfterFunc(s.Context, func() { _ = core.Safely(func() error { files.Close(); return nil }) })
	index := ops.TableIndex(s, &f.catalog.Table, files, f.Limit, f.catalog.Starts, places)
	if f.catalog.Remote {
		index.RemoteRows = f.catalog.Table.RemoteRows()
	}
	return index
}

// Open implements core.Op.
func (f *IndexedFiles) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, f.Index(s), at)
	}
	return f.Files.Open(s, at)
}
