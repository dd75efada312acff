package read

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/parquet"
	"headrace/arrowio/storage"
	"headrace/core"
)

// Parquet yields the rows of Parquet files.
type Parquet struct {
	Files
	parquet.Options
	Columns []string        `json:"columns"`
	Dtypes  column.Declared `json:"dtypes,omitzero"`
}

// Describe implements core.Op.
func (r *Parquet) Describe(n *core.Node) error {
	err := r.describe(n, parquet.Wanted, func(files []storage.File) (_ formats.Format, err error) {
		footers, known := r.format.(*parquet.Format) // They are, when select describes a copy.
		if !known {
			if footers, err = parquet.New(r.Paths, files, r.Options); err != nil {
				return nil, err
			}
		}
		if bad := footers.Unreadable; len(bad) > 0 {
			n.Warn("read_parquet: %d of %d files cannot be read, and each will raise a DataError in its turn unless "+
				"ignore_errors() follows. The first is %s.", len(bad), len(files), bad[0])
		}
		if doubt := footers.Doubt(); doubt != "" && r.Columns == nil {
			n.Warn("read_parquet: %s.", doubt)
		}
		selected, err := footers.Select(r.Columns)
		if err != nil {
			return nil, err
		}
		return selected.Declare(r.Dtypes.Type)
	})
	if errors.As(err, new(formats.FileError)) {
		return core.AsError(err, core.DataError)
	} else if err != nil {
		return err
	}
	if n.ClassNames, err = r.format.(*parquet.Format).ClassNames(); err != nil {
		n.Warn("read_parquet: %s. The dataset has no class_names.", err)
	}
	return nil
}

// Project implements rewrite.Projector.
func (r *Parquet) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns, narrowed.Dtypes = names, r.Dtypes.Only(names)
	return &narrowed
}
