package exports

// #include "headrace.h"
import "C"

import (
	"unsafe"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops/source"
)

func addSlices(out *C.hr_dataset, cerr *C.hr_error, borrow func() (column.Column, error)) C.hr_status {
	return guard(cerr, func() error {
		rows, err := borrow()
		if err != nil {
			return err
		}
		return addDataset(out, func(*resources) (*core.Node, error) {
			return core.NewNode("from_tensor_slices", &source.Slices{Rows: rows})
		})
	})
}

//export datasetFromBuffers
func datasetFromBuffers(typeText *C.char, rows C.int64_t, buffers unsafe.Pointer, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return addSlices(out, cerr, func() (column.Column, error) { return borrowBuffers(typeText, rows, buffers, count) })
}

//export datasetFromRows
func datasetFromRows(typeText *C.char, array unsafe.Pointer, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return addSlices(out, cerr, func() (column.Column, error) { return borrowRows(typeText, array) })
}

//export datasetFromStridedRows
func datasetFromStridedRows(typeText *C.char, array, strides unsafe.Pointer, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() (err error) {
		if count < 0 || count > 0 && strides == nil {
			return errNull
		}
		op := &source.Slices{}
		if op.Rows, err = borrowRows(typeText, array); err != nil {
			return err
		}
		if op.Strided, err = stridedColumns(&op.Rows, unsafe.Slice((**int64)(strides), count)); err != nil {
			return err
		}
		return addDataset(out, func(*resources) (*core.Node, error) { return core.NewNode("from_tensor_slices", op) })
	})
}

func stridedColumns(rows *column.Column, strides []*int64) (map[*column.Column]*column.Strided, error) {
	columns, nullRows := columnsBeneath(rows)
	if len(columns) != len(strides) {
		return nil, invalid("%s has %d columns, but there are strides for %d", rows.Type, len(columns), len(strides))
	}
	strided := map[*column.Column]*column.Strided{}
	for i, c := range columns {
		if strides[i] == nil {
			continue
		} else if c.Type.RowWidth() == 0 || nullRows || c.Valid.Present() || c.Flat().Valid.Present() {
			return nil, invalid("column %d is %s; strides are for values of a fixed width and shape, without nulls", i, c.Type)
		}
		strided[c] = column.NewStrided(c, unsafe.Slice(strides[i], 1+len(c.Type.Shape)))
	}
	return strided, nil
}

// columnsBeneath lists what c's tuples and dicts hold, and reports whether any of those has null rows.
func columnsBeneath(c *column.Column) (columns []*column.Column, nullRows bool) {
	if c.Type.Kind != column.Struct {
		return []*column.Column{c}, false
	}
	nullRows = c.Valid.Present()
	for i := range c.Children {
		more, nulls := columnsBeneath(&c.Children[i])
		columns, nullRows = append(columns, more...), nullRows || nulls
	}
	return columns, nullRows
}
