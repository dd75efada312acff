package read

import (
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/npy"
	"headrace/core"
)

// ReadNPY yields the rows of NumPy's .npy and .npz files.
type ReadNPY struct {
	IndexedFiles
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *ReadNPY) Describe(n *core.Node) error {
	return r.describe(n, npy.Wanted, func() (*indexed.Catalog, error) { return npy.Open(r.files, r.Columns, r.Limit) })
}

// Project implements rewrite.Projector.
func (r *ReadNPY) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
