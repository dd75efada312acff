package exports

// #include "headrace.h"
import "C"

import (
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/plan"
)

var datasets = newTable[*core.Node]("dataset")

func retainDataset(handle uint64) (*core.Node, error) {
	return datasets.getWith(handle, (*core.Node).Retain)
}

func addDataset(out *C.hr_dataset, build func() (*core.Node, error)) error {
	if out == nil {
		return errNull
	}
	node, err := build()
	if err == nil {
		*out = C.hr_dataset(datasets.add(node))
	}
	return err
}

//export datasetFromPlan
func datasetFromPlan(text *C.char, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if text == nil {
			return errNull
		}
		return addDataset(out, func() (*core.Node, error) { return plan.Parse([]byte(C.GoString(text)), retainDataset) })
	})
}

func borrowRows(typeText *C.char, array unsafe.Pointer) (column.Column, error) {
	t, err := parseType(typeText)
	if err != nil {
		return column.Column{}, err
	}
	rows, err := cabi.Borrow(t, array)
	if err != nil {
		return column.Column{}, invalid("%s", err)
	}
	return rows, nil
}

//export datasetFromRows
func datasetFromRows(typeText *C.char, array unsafe.Pointer, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		rows, err := borrowRows(typeText, array)
		if err != nil {
			return err
		}
		return addDataset(out, func() (*core.Node, error) {
			return core.NewNode("from_tensor_slices", &ops.Slices{Rows: rows})
		})
	})
}

//export datasetFromArrow
func datasetFromArrow(schema, batches unsafe.Pointer, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if schema == nil || count < 0 || count > 0 && batches == nil {
			return errNull
		}
		imported, err := cabi.Import(schema, unsafe.Slice((*unsafe.Pointer)(batches), count))
		if err != nil {
			return core.Errorf(core.PlanError, "from_arrow: %s", err)
		}
		return addDataset(out, func() (*core.Node, error) {
			return core.NewNode("from_arrow", &ops.ArrowTable{Table: imported.Table})
		})
	})
}

//export datasetDescribe
func datasetDescribe(handle C.hr_dataset, out **C.char, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		n, err := datasets.get(uint64(handle))
		if err != nil {
			return err
		}
		return putJSON(out, map[string]any{
			"element":       n.Element,
			"batch_depth":   n.Depth,
			"length":        n.Length,
			"draws":         n.Draws(),
			"sharded_order": n.ShardedOrder,
			"class_names":   n.ClassNames,
			"warnings":      append([]string{}, n.Warnings...),
		})
	})
}

//export datasetFree
func datasetFree(handle C.hr_dataset) C.hr_status {
	return guard(nil, func() error {
		n, err := datasets.remove(uint64(handle))
		if err == nil {
			n.Release()
		}
		return err
	})
}

//export typeSchema
func typeSchema(text *C.char, byteBooleans C.int32_t, out *C.struct_ArrowSchema, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		t, err := parseType(text)
		if err != nil {
			return err
		} else if out == nil {
			return errNull
		}
		if err := cabi.ExportSchema(t, byteBooleans != 0, unsafe.Pointer(out)); err != nil {
			return core.AsError(err, core.PlanError)
		}
		return nil
	})
}
