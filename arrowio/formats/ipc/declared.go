package ipc

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
)

// A declaredDecoder gives a file's rows the types that dtypes= asks for.
type declaredDecoder struct {
	stored *fromarrow.Layout
	typ    *column.Type
}

func (d declaredDecoder) Decode(r *indexed.Reader, parts []any, runs []indexed.Run) (column.Column, error) {
	stored, err := d.stored.Decode(r, parts, runs)
	if err != nil {
		return column.Column{}, err
	}
	defer stored.Release()
	if err := r.Charge(stored.Len, d.typ.MinRowBytes()); err != nil {
		return column.Column{}, err
	}
	return fromarrow.Cast(r.Memory, &stored, d.typ)
}

// declare applies dtypes= to the file's chosen columns.
func (f *file) declare(dtypes *column.Type) error {
	if dtypes != nil && dtypes.Kind == column.Struct && !dtypes.Tuple {
		dtypes = column.Declared{Type: dtypes}.Only(f.chosen.Names()).Type
	}
	declared, err := fromarrow.Declare(f.chosen.Type, dtypes)
	if err != nil {
		return indexed.ArgumentErrorf("%w", err)
	}
	if f.record, f.rows = declared, f.chosen; declared != f.chosen.Type {
		f.rows = declaredDecoder{f.chosen, declared}
	}
	return nil
}
