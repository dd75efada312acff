package read

import (
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/npy"
	"headrace/core"
)

// NPY yields the rows of NumPy's .npy and .npz files.
type NPY struct {
	IndexedFiles
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *NPY) Describe(n *core.Node) error {
	return r.describe(n, npy.Wanted, func() (*indexed.Catalog, error) { return npy.Open(r.files, r.Columns, r.Limit) })
}

// Project implements rewrite.Projector.
func (r *NPY) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
