package cabi

// #include "headrace.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Borrow returns the rows of the record batch in the struct ArrowArray at array, laid out as Export
// does with byte booleans. The column points into the batch's buffers, but not to its structs.
func Borrow(t *column.Type, array unsafe.Pointer) (column.Column, error) {
	batch := (*C.struct_ArrowArray)(array)
	if batch == nil {
		return column.Column{}, malformed(t, "it is NULL")
	}
	rows, err := borrow(recordType(t), batch, 0, int(batch.length))
	if err == nil && t.Kind != column.Struct {
		return rows.Children[0], nil
	}
	return rows, err
}

func malformed(t *column.Type, why string) error {
	return fmt.Errorf("the array for %s is malformed: %s", t, why)
}

// A window is the rows of an array that its parent uses.
type window struct {
	t        *column.Type
	first, n int
	buffers  []unsafe.Pointer
	children []*C.struct_ArrowArray
}

func open(t *column.Type, array *C.struct_ArrowArray, skip, n, buffers, children int) (window, error) {
	switch {
	case array == nil || array.buffers == nil || children > 0 && array.children == nil:
		return window{}, malformed(t, "a pointer is NULL")
	case int(array.n_buffers) != buffers || int(array.n_children) != children:
		return window{}, malformed(t, fmt.Sprintf("it must have %d buffers and %d children", buffers, children))
	case n < 0 || array.offset < 0 || int(array.length) < skip+n:
		return window{}, malformed(t, "it is shorter than its parent needs")
	}
	return window{t, skip + int(array.offset), n, unsafe.Slice(array.buffers, buffers), unsafe.Slice(array.children, children)}, nil
}

func (w window) bytes(buffer, from, to int) (mem.Buffer, error) {
	if from == to {
		return mem.Borrow([]byte{}), nil
	} else if w.buffers[buffer] == nil {
		return mem.Buffer{}, malformed(w.t, "a buffer is NULL")
	}
	return mem.Borrow(unsafe.Slice((*byte)(w.buffers[buffer]), to)[from:]), nil
}

func (w window) validity() mem.Buffer {
	if w.buffers[0] == nil {
		return mem.Buffer{}
	}
	bits, valid := unsafe.Slice((*byte)(w.buffers[0]), (w.first+w.n+7)/8), make([]byte, w.n)
	for i := range valid {
		if bitutil.BitIsSet(bits, w.first+i) {
			valid[i] = 1
		}
	}
	return mem.Borrow(valid)
}

func offsets[T int32 | int64](w window) ([]T, error) {
	width := int(unsafe.Sizeof(T(0)))
	buffer, err := w.bytes(1, width*w.first, width*(w.first+w.n+1))
	bounds := mem.View[T](buffer)
	if err == nil && (bounds[0] < 0 || !slices.IsSorted(bounds)) {
		err = malformed(w.t, "its offsets go backwards")
	}
	return bounds, err
}

func borrow(t *column.Type, array *C.struct_ArrowArray, skip, n int) (column.Column, error) {
	buffers, children := 1, len(t.Fields)
	switch {
	case t.Kind.Width() > 0:
		buffers = 2
	case t.Kind == column.String || t.Kind == column.Bytes:
		buffers = 3
	case t.Kind == column.List:
		buffers, children = 2, 1
	case t.FixedShape():
		children = 1
	case t.VariableShape():
		children = 2
	}
	w, err := open(t, array, skip, n, buffers, children)
	if err != nil {
		return column.Column{}, err
	}
	c := column.Column{Type: t, Len: n, Valid: w.validity()}
	addChild := func(t *column.Type, array *C.struct_ArrowArray, skip, n int) {
		if err == nil {
			c.Children = append(c.Children, column.Column{})
			c.Children[len(c.Children)-1], err = borrow(t, array, skip, n)
		}
	}
	var bounds []int64
	switch {
	case t.Kind.Width() > 0:
		c.Data, err = w.bytes(1, w.first*t.Kind.Width(), (w.first+n)*t.Kind.Width())
	case t.Kind == column.Struct:
		for i, f := range t.Fields {
			addChild(f.Type, w.children[i], w.first, n)
		}
	case t.FixedShape():
		addChild(t.Elem, w.children[0], w.first*column.Product(t.Shape), n*column.Product(t.Shape))
	case t.VariableShape():
		var items *C.struct_ArrowArray
		if items, err = w.variableShapes(&c); err == nil {
			addChild(t.Elem, items, 0, int(c.Bounds()[n]))
		}
	default:
		if bounds, err = offsets[int64](w); err != nil {
			break
		}
		if c.Offsets = mem.Borrow(bounds); t.Kind == column.List {
			addChild(t.Elem, w.children[0], 0, int(bounds[n]))
		} else {
			c.Data, err = w.bytes(2, 0, int(bounds[n]))
		}
	}
	return c, err
}

// variableShapes fills c's offsets and dimensions, and returns the array of its values.
func (w window) variableShapes(c *column.Column) (*C.struct_ArrowArray, error) {
	rank := len(w.t.Shape)
	shapes, err := borrow(column.TensorOf(column.Scalar(column.Int32), rank), w.children[1], w.first, w.n)
	if err != nil {
		return nil, err
	}
	data, err := open(w.t, w.children[0], w.first, w.n, 2, 1)
	if err != nil {
		return nil, err
	}
	narrow, err := offsets[int32](data)
	if err != nil {
		return nil, err
	}
	c.Dims = shapes.Flat().Data
	bounds, dims := make([]int64, w.n+1), mem.View[int32](c.Dims)
	bounds[0] = int64(narrow[0])
	for row := range w.n {
		shape := dims[row*rank:][:rank]
		bounds[row+1] = int64(narrow[row+1])
		fits := bounds[row+1]-bounds[row] == int64(column.Product(shape))
		for axis, d := range shape {
			fits = fits && d >= 0 && (w.t.Shape[axis] == column.Unknown || w.t.Shape[axis] == int(d))
		}
		if !fits {
			return nil, malformed(w.t, fmt.Sprintf("row %d does not have the shape %s", row, column.FormatShape(shape)))
		}
	}
	c.Offsets = mem.Borrow(bounds)
	return data.children[0], nil
}
