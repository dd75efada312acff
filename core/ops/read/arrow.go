package read

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc"
	"headrace/core"
)

// Arrow yields the rows of Arrow's IPC files and streams.
type Arrow struct {
	IndexedFiles
	Columns  []string        `json:"columns"`
	Dtypes   column.Declared `json:"dtypes,omitzero"`
	MaxDepth int             `json:"max_depth"`
}

// Describe implements core.Op.
func (r *Arrow) Describe(n *core.Node) error {
	return r.describe(n, ipc.Wanted, func() (_ *indexed.Catalog, err error) {
		if r.files, err = ipc.DataFiles(r.files); err != nil {
			return nil, err
		}
		return (&ipc.Options{Columns: r.Columns, Dtypes: r.Dtypes.Type, MaxRecordBytes: r.Limit, MaxDepth: r.MaxDepth}).Open(r.files)
	})
}

// Project implements rewrite.Projector.
func (r *Arrow) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns, narrowed.Dtypes = names, r.Dtypes.Only(names)
	return &narrowed
}
