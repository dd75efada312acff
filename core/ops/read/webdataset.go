package read

import (
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/storage"
	"headrace/core"
)

// ReadWebDataset yields the samples of tar shards.
type ReadWebDataset struct {
	Files
	Columns []string      `json:"columns"`
	Limit   storage.Limit `json:"max_record_bytes"`
}

// Describe implements core.Op.
func (r *ReadWebDataset) Describe(n *core.Node) error {
	return r.describe(n, webdataset.Wanted, func(files []storage.File) (formats.Format, error) {
		return webdataset.New(files, r.Columns, r.Limit)
	})
}

// Project implements rewrite.Projector.
func (r *ReadWebDataset) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
