package exports

// #include "headrace.h"
import "C"

import (
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/capi/environ"
	"headrace/core"
	"headrace/core/plan"
	"headrace/core/rewrite"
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

//export datasetDescribe
func datasetDescribe(handle C.hr_dataset, out **C.char, cerr *C.hr_error) C.hr_status {
	return withDataset(handle, cerr, func(n dataset) error {
		return putJSON(out, map[string]any{
			"element":        n.Element,
			"batch_depth":    n.Depth,
			"length":         n.RankLength(),
			"indexed":        n.Indexed,
			"countable":      rewrite.Countable(n.Node),
			"shuffles_files": rewrite.ShuffledFiles(n.Node) != nil,
			"draws":          n.Draws(),
			"sharded_order":  n.ShardedOrder,
			"unseeded":       n.UnseededOrder && n.Options.Seed == nil,
			"must_agree":     n.Ranks.MustAgree(),
			"class_names":    n.ClassNames,
			"traits":         n.Traits,
			"warnings":       append([]string{}, n.Warnings...),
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
