package read

import (
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/storage"
	"headrace/core"
)

// WebDataset yields the samples of tar shards.
type WebDataset struct {
	Files
	Columns []string      `json:"columns"`
	Limit   storage.Limit `json:"max_record_bytes"`
}

// Describe implements core.Op.
func (r *WebDataset) Describe(n *core.Node) error {
	return r.describe(n, webdataset.Wanted, func(files []storage.File) (formats.Format, error) {
		return webdataset.New(files, r.Columns, r.Limit)
	})
}

// Project implements rewrite.Projector.
func (r *WebDataset) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
