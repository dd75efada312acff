package exports

// #include "headrace.h"
import "C"

import (
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/capi/environ"
	"headrace/core"
	"headrace/core/ops/source"
	"headrace/core/plan"
)

// A dataset is one reference to a node, and one to what the program has lent to it.
type dataset struct {
	*core.Node
	resources *resources
}

var datasets = newTable[dataset]("dataset")

func (d dataset) retain() dataset { return dataset{d.Retain(), d.resources.retain()} }

func (d dataset) release() {
	d.Release()
	d.resources.release()
}

// retainDataset is for a caller that keeps the handle for as long as it uses the node.
func retainDataset(handle uint64) (*core.Node, error) {
	d, err := datasets.getWith(handle, func(d dataset) dataset { return dataset{Node: d.Retain()} })
	return d.Node, err
}

func addDataset(out *C.hr_dataset, build func(*resources) (*core.Node, error)) error {
	if out == nil {
		return errNull
	}
	held := new(resources).retain()
	defer held.release()
	node, err := build(held)
	if err == nil {
		*out = C.hr_dataset(datasets.add(dataset{node, held.retain()}))
	}
	return err
}

//export planOutline
func planOutline(text *C.char, out **C.char, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if text == nil {
			return errNull
		}
		outline, err := plan.Outline([]byte(C.GoString(text)))
		if err != nil {
			return err
		}
		return putJSON(out, outline)
	})
}

//export datasetFromPlan
func datasetFromPlan(text *C.char, given *C.hr_function, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if text == nil || count < 0 || count > 0 && given == nil {
			return errNull
		}
		environ.Refresh()
		return addDataset(out, func(held *resources) (_ *core.Node, err error) {
			written := []byte(C.GoString(text))
			if given != nil {
				if written, err = bindCallbacks(written, unsafe.Slice(given, count), held); err != nil {
					return nil, err
				}
			}
			return plan.Parse(written, func(handle uint64) (*core.Node, error) {
				input, err := datasets.getWith(handle, dataset.retain)
				if err == nil {
					held.include(input.resources)
				}
				return input.Node, err
			})
		})
	})
}

func withDataset(handle C.hr_dataset, cerr *C.hr_error, body func(dataset) error) C.hr_status {
	return guard(cerr, func() error {
		d, err := datasets.getWith(uint64(handle), dataset.retain)
		if err != nil {
			return err
		}
		defer d.release()
		return body(d)
	})
}

//export datasetToPlan
func datasetToPlan(handle C.hr_dataset, out **C.char, cerr *C.hr_error) C.hr_status {
	return withDataset(handle, cerr, func(d dataset) error {
		text, err := plan.Write(d.Node)
		if err != nil {
			return err
		}
		return putText(out, string(text))
	})
}

func borrowBuffers(typeText *C.char, rows C.int64_t, buffers unsafe.Pointer, count C.int64_t) (column.Column, error) {
	t, err := parseType(typeText)
	if err != nil {
		return column.Column{}, err
	} else if count < 0 || count > 0 && buffers == nil {
		return column.Column{}, errNull
	}
	borrowed, err := cabi.BorrowBuffers(t, int(rows), unsafe.Slice((*unsafe.Pointer)(buffers), count))
	if err != nil {
		return column.Column{}, invalid("%s", err)
	}
	return borrowed, nil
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

// arrowTable returns the dataset of some struct ArrowArray, whose buffers it borrows.
func arrowTable(schema unsafe.Pointer, batches ...unsafe.Pointer) (*core.Node, error) {
	imported, err := cabi.Import(schema, batches)
	if err != nil {
		return nil, core.Errorf(core.PlanError, "from_arrow: %s", err)
	}
	return core.NewNode("from_arrow", &source.ArrowTable{Table: imported.Table})
}

//export datasetFromArrow
func datasetFromArrow(schema, batches unsafe.Pointer, count C.int64_t, out *C.hr_dataset, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if schema == nil || count < 0 || count > 0 && batches == nil {
			return errNull
		}
		return addDataset(out, func(*resources) (*core.Node, error) {
			return arrowTable(schema, unsafe.Slice((*unsafe.Pointer)(batches), count)...)
		})
	})
}

//export datasetDescribe
func datasetDescribe(handle C.hr_dataset, out **C.char, cerr *C.hr_error) C.hr_status {
	return withDataset(handle, cerr, func(n dataset) error {
		return putJSON(out, map[string]any{
			"element":       n.Element,
			"batch_depth":   n.Depth,
			"length":        n.Length,
			"indexed":       n.Indexed,
			"draws":         n.Draws(),
			"sharded_order": n.ShardedOrder,
			"unseeded":      n.UnseededOrder && n.Options.Seed == nil,
			"must_agree":    n.Ranks.MustAgree(),
			"class_names":   n.ClassNames,
			"traits":        n.Traits,
			"warnings":      append([]string{}, n.Warnings...),
		})
	})
}

//export datasetFree
func datasetFree(handle C.hr_dataset) C.hr_status {
	return guard(nil, func() error {
		n, err := datasets.remove(uint64(handle))
		if err == nil {
			n.release()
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
