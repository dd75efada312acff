package exports

// #include "headrace.h"
import "C"

import (
	"errors"
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// exportBatch consumes rows, and fills a batch that is already zero.
func exportBatch(a *mem.Account, rows column.Column, batched, byteBooleans bool, out *C.hr_batch) error {
	if out.elements = C.int64_t(rows.Len); batched {
		out.elements, out.batched = 1, 1
	}
	if out._type = typeText(rows.Type); byteBooleans {
		out.byte_booleans = 1
	}
	if err := cabi.Export(a, rows, byteBooleans, unsafe.Pointer(&out.array)); err != nil {
		*out = C.hr_batch{notices: out.notices}
		return core.AsError(err, core.DataError)
	}
	return nil
}

// batchView gives the whole column if row is nil.
//
//export batchView
func batchView(batch *C.hr_batch, name *C.char, row *C.int64_t, dtype *C.char, out *C.hr_view, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if batch == nil || name == nil || out == nil {
			return errNull
		} else if batch.array.release == nil {
			return invalid("the batch has been released or moved, or was never filled")
		} else if row != nil && (*row < 0 || *row >= batch.array.length) {
			return invalid("there is no row %d in a batch of %d", *row, batch.array.length)
		}
		t, err := parseType(batch._type)
		if err != nil {
			return err
		}
		chosen := cabi.AllRows
		if row != nil {
			chosen = int(*row)
		}
		path := C.GoString(name)
		view, err := cabi.ViewOf(t, unsafe.Pointer(&batch.array), path, chosen, batch.byte_booleans != 0)
		if errors.As(err, new(cabi.Irregular)) {
			return core.AsError(err, core.DataError)
		} else if err != nil {
			return core.AsError(err, core.PlanError)
		}
		if found := view.DType.String(); dtype != nil && C.GoString(dtype) != found {
			return core.Errorf(core.PlanError, "column %q holds %s, not %s. Ask for that, or add a cast to the plan.", path, found, C.GoString(dtype))
		} else if len(view.Shape) > C.HR_MAX_RANK {
			return core.Errorf(core.PlanError, "column %q has %d dimensions, and a view has at most %d. Reshape it.", path, len(view.Shape), C.HR_MAX_RANK)
		}
		zero(out)
		out.dtype, out.values, out.count, out.rank = lasting(view.DType.String()), view.Values, C.int64_t(view.Count), C.int64_t(len(view.Shape))
		out.text_offsets, out.list_offsets = (*C.int64_t)(view.TextOffsets), (*C.int64_t)(view.ListOffsets)
		for axis, size := range view.Shape {
			out.shape[axis] = C.int64_t(size)
		}
		return nil
	})
}
