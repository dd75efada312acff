package write

import (
	"cmp"
	"fmt"
	"path/filepath"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/counts"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/writers"
	"headrace/core"
)

// WebDataset writes its input as tar shards, with the counts and offsets that write_index would store.
type WebDataset struct{ Files }

// Describe implements core.Op.
func (w *WebDataset) Describe(n *core.Node) error { return w.describe(n, webdataset.Wanted, ".tar") }

// Open implements core.Op.
func (w *WebDataset) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return w.open(s, at, w)
}

func (w *WebDataset) format(s *core.Scope, example *column.Type) (writers.Format, error) {
	keyPrefix := ""
	if w.spec.World > 1 {
		keyPrefix = fmt.Sprintf("%05d-", w.spec.Rank)
	}
	return writers.NewWebDataset(s.Memory, example, keyPrefix)
}

func (w *WebDataset) index(s *core.Scope, paths []string) (store func() error, err error) {
	files := make([]storage.File, len(paths))
	for i, path := range paths {
		status, err := localfs.Stat(path)
		if err != nil {
			return nil, err
		}
		files[i] = storage.File{Path: path, Name: filepath.Base(path)}
		files[i].SetStatus(&status)
	}
	shards, err := webdataset.New(files, nil, nil, storage.DefaultLimit)
	if err != nil {
		return nil, err
	}
	lookup := &counts.Lookup{Counter: counts.NewCounter(shards, webdataset.NameInIndex, files), Context: s.Context, Memory: s.Memory, Recount: true}
	return func() error { return lookup.WriteIndex(s.Context) }, cmp.Or(parallel.Errors(len(files), s.Threads, lookup.Locate)...)
}
