package ops

import (
	"headrace/arrowio/format"
	"headrace/arrowio/store"
	"headrace/arrowio/webdataset"
	"headrace/core"
)

// ReadWebDataset yields the samples of tar shards.
type ReadWebDataset struct {
	Files
	Columns []string    `json:"columns"`
	Limit   store.Limit `json:"max_record_bytes"`
}

// Describe implements core.Op.
func (r *ReadWebDataset) Describe(n *core.Node) error {
	return r.describe(n, webdataset.Wanted, func(files []store.File) (format.Format, error) {
		return webdataset.New(files, r.Columns, r.Limit)
	})
}
