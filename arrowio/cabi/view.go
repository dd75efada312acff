package cabi

// #include "headrace.h"
import "C"

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"headrace/arrowio/column"
)

// A View is values of one dtype, as hr_view describes them.
type View struct {
	DType                    *column.Type
	Values                   unsafe.Pointer
	Count                    int
	Shape                    []int
	TextOffsets, ListOffsets *int64
}

// Irregular is the error for values that a View cannot show, though others of their type may do.
type Irregular struct{ error }

// AllRows asks ViewOf for a whole column.
const AllRows = -1

// ViewOf finds a column, or one row of it, in a struct ArrowArray that Export filled from rows of
// type t. It reads only what it returns, so it costs the same in a batch of any width.
func ViewOf(t *column.Type, array unsafe.Pointer, path string, row int, byteBooleans bool) (View, error) {
	v := viewer{t: recordType(t), array: (*C.struct_ArrowArray)(array), first: row, View: View{Count: 1}, path: path, rest: path}
	if row == AllRows {
		v.first, v.Count = 0, int(v.array.length)
		v.Shape = []int{v.Count}
	}
	for v.DType == nil {
		if v.array.release == nil {
			return View{}, fmt.Errorf("column %q has been moved out of the batch", path)
		} else if v.hasNulls() {
			return View{}, Irregular{fmt.Errorf("column %q has nulls, which a view cannot show. Add fill_null to the plan", path)}
		} else if err := v.descend(row == AllRows); err != nil {
			return View{}, err
		}
	}
	if v.rest != "" {
		return View{}, fmt.Errorf("there is no column %q: what comes before %q holds %s", path, v.rest, v.DType)
	} else if !byteBooleans && (v.DType.Kind == column.Bool || v.DType.Unit == "D") {
		return View{}, fmt.Errorf(`column %q holds %s, which a view shows only if the iterator is opened with "byte_booleans": true`, path, v.DType)
	}
	return v.View, nil
}

// A viewer walks down to the values. It is at Count items of array, from first on.
type viewer struct {
	View
	t          *column.Type
	array      *C.struct_ArrowArray
	first      int
	path, rest string
}

func child(array *C.struct_ArrowArray, i int) *C.struct_ArrowArray {
	return unsafe.Slice(array.children, array.n_children)[i]
}

// items returns part of one of an array's buffers.
func items[T any](array *C.struct_ArrowArray, buffer, first, count int) []T {
	return unsafe.Slice((*T)(unsafe.Slice(array.buffers, array.n_buffers)[buffer]), first+count)[first:]
}

func (v *viewer) hasNulls() bool {
	return v.array.null_count != 0 && bitutil.CountSetBits(items[byte](v.array, 0, 0, (v.first+v.Count+7)/8), v.first, v.Count) < v.Count
}

func (v *viewer) descend(wholeColumn bool) error {
	switch t := v.t; {
	case t.Kind == column.Struct:
		return v.enterField()
	case t.Kind.Width() > 0:
		v.DType, v.Values = t.AsMask(false).WithSampleRate(0).AsFrames(column.Frames{}), unsafe.Add(unsafe.Pointer(unsafe.SliceData(items[byte](v.array, 1, 0, 0))), v.first*t.Kind.Width())
	case t.Kind == column.String || t.Kind == column.Bytes:
		v.DType, v.Values = t, unsafe.Pointer(unsafe.SliceData(items[byte](v.array, 2, 0, 0)))
		v.TextOffsets = &items[int64](v.array, 1, v.first, 1)[0]
	case t.FixedShape():
		size := column.Product(t.Shape)
		v.enterItems(child(v.array, 0), v.first*size, v.Count*size, t.Shape...)
	case t.VariableShape():
		return v.enterVariableShapes()
	default:
		offsets := items[int64](v.array, 1, v.first, v.Count+1)
		if wholeColumn && len(v.Shape) == 1 && v.ListOffsets == nil {
			v.ListOffsets, v.Shape = &offsets[0], nil
		} else if len(v.Shape) > 0 {
			return fmt.Errorf("column %q has lists inside lists or tensors, which a view cannot show. Read it from the Arrow array", v.path)
		}
		count := int(offsets[v.Count] - offsets[0])
		v.enterItems(child(v.array, 0), int(offsets[0]), count, count)
	}
	return nil
}

func (v *viewer) enterItems(array *C.struct_ArrowArray, first, count int, dims ...int) {
	v.t, v.array, v.first, v.Count, v.Shape = v.t.Elem, array, first, count, append(v.Shape, dims...)
}

// enterField takes the rest of the path as one name if it can, since a name may have a slash.
func (v *viewer) enterField() error {
	for end := len(v.rest); end >= 0; end = strings.LastIndexByte(v.rest[:end], '/') {
		if i := v.t.FieldIndex(v.rest[:end]); i >= 0 {
			v.t, v.array, v.rest = v.t.Fields[i].Type, child(v.array, i), v.rest[min(end+1, len(v.rest)):]
			return nil
		}
	}
	if v.rest == "" && v.path != "" {
		return fmt.Errorf("column %q has the entries %s. Name one after a slash", v.path, column.ListNames(v.t.Fields))
	}
	return fmt.Errorf("there is no column %q; the columns are %s", v.rest, column.ListNames(v.t.Fields))
}

func (v *viewer) enterVariableShapes() error {
	rank, data := len(v.t.Shape), child(v.array, 0)
	dims := items[int32](child(child(v.array, 1), 0), 1, v.first*rank, v.Count*rank)
	shape := make([]int, rank)
	for axis := range shape {
		if shape[axis] = max(v.t.Shape[axis], 0); len(dims) > 0 {
			shape[axis] = int(dims[axis])
		}
	}
	for other := range slices.Chunk(dims, rank) {
		if !slices.Equal(other, dims[:rank]) {
			return Irregular{fmt.Errorf("column %q has tensors of the shapes %s and %s. Read one row at a time, or use padded_batch",
				v.path, column.FormatShape(shape), column.FormatShape(other))}
		}
	}
	v.enterItems(child(data, 0), int(items[int32](data, 1, v.first, 1)[0]), v.Count*column.Product(shape), shape...)
	return nil
}
