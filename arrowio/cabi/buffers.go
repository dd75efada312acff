package cabi

import (
	"fmt"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// maxItems keeps sizes in bytes from overflowing. No machine holds as many.
const maxItems = 1 << 48

// BorrowBuffers returns n rows that lie in plain arrays, which are listed as hr_dataset_from_buffers
// says. The column points into the arrays.
func BorrowBuffers(t *column.Type, n int, buffers []unsafe.Pointer) (column.Column, error) {
	if need := countBuffers(t); need != len(buffers) {
		return column.Column{}, fmt.Errorf("rows of %s need %d buffers, and were given %d", t, need, len(buffers))
	}
	return borrowBuffers(t, n, buffers)
}

func countBuffers(t *column.Type) (count int) {
	switch t.Kind {
	case column.Struct:
		for _, f := range t.Fields {
			count += countBuffers(f.Type)
		}
		return count
	case column.Tensor:
		return countBuffers(t.Elem)
	case column.List:
		return 1 + countBuffers(t.Elem)
	case column.String, column.Bytes:
		return 2
	}
	return 1
}

func borrowBuffers(t *column.Type, n int, buffers []unsafe.Pointer) (c column.Column, err error) {
	if n < 0 || n > maxItems || t.FixedShape() && n > maxItems/max(column.Product(t.Shape), 1) {
		return c, fmt.Errorf("there cannot be %d values of %s", n, t)
	}
	c = column.Column{Type: t, Len: n}
	addChild := func(t *column.Type, n int, buffers []unsafe.Pointer) {
		if err == nil {
			c.Children = append(c.Children, column.Column{})
			c.Children[len(c.Children)-1], err = borrowBuffers(t, n, buffers)
		}
	}
	// Arrow's first buffer is the validity.
	w := window{t: t, n: n, buffers: append([]unsafe.Pointer{nil}, buffers[:min(2, len(buffers))]...)}
	switch {
	case t.Kind.Width() > 0:
		c.Data, err = w.bytes(1, 0, n*t.Kind.Width())
	case t.Kind == column.Struct:
		for _, f := range t.Fields {
			addChild(f.Type, n, buffers)
			buffers = buffers[countBuffers(f.Type):]
		}
	case t.FixedShape():
		addChild(t.Elem, n*column.Product(t.Shape), buffers)
	case t.VariableShape():
		err = fmt.Errorf("%s has no fixed shape, so buffers cannot describe it. Give each shape a call of its own, or pass an Arrow array", t)
	default:
		var bounds []int64
		if bounds, err = offsets[int64](w); err != nil {
			break
		}
		if c.Offsets = mem.Borrow(bounds); t.Kind == column.List {
			addChild(t.Elem, int(bounds[n]), buffers[1:])
		} else {
			c.Data, err = w.bytes(2, 0, int(bounds[n]))
		}
	}
	return c, err
}
