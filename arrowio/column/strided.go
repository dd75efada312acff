package column

import (
	"unsafe"

	"headrace/arrowio/mem"
)

// A Strided is borrowed rows of a fixed width, laid out as a NumPy view may be: they can overlap,
// repeat or run backwards.
type Strided struct {
	typ       *Type
	first     unsafe.Pointer // The first item of row 0.
	rowStride int
	axes      []stridedAxis // Within a row, without those that run covers.
	run       int           // The bytes that lie side by side.
}

type stridedAxis struct{ length, stride int }

// NewStrided takes the rows of c to lie so many bytes apart along each axis, that of the rows first.
// It reads only the address of c's data. c's type must have a RowWidth.
func NewStrided(c *Column, strides []int64) *Strided {
	flat := c.Flat()
	s := &Strided{typ: c.Type, first: unsafe.Pointer(unsafe.SliceData(flat.Data.Bytes)), rowStride: int(strides[0]), run: flat.Type.Kind.Width()}
	shape := c.Type.Shape
	for n := len(shape); n > 0 && (shape[n-1] == 1 || int(strides[n]) == s.run); n-- {
		s.run, shape = s.run*shape[n-1], shape[:n-1]
	}
	for axis, length := range shape {
		s.axes = append(s.axes, stridedAxis{length, int(strides[1+axis])})
	}
	return s
}

// Gather returns a copy of some rows.
func (s *Strided) Gather(a *mem.Account, rows []int64) Column {
	out := Make(a, s.typ, len(rows))
	rest := out.Flat().Data.Bytes
	for _, row := range rows {
		rest = s.copyAxes(rest, unsafe.Add(s.first, int(row)*s.rowStride), s.axes)
	}
	return out
}

// copyAxes returns the rest of dst.
func (s *Strided) copyAxes(dst []byte, from unsafe.Pointer, axes []stridedAxis) []byte {
	switch {
	case len(axes) == 0:
		return dst[copy(dst, unsafe.Slice((*byte)(from), s.run)):]
	case len(axes) == 1 && s.run == 1:
		return copyItems[[1]byte](dst, from, axes[0])
	case len(axes) == 1 && s.run == 2:
		return copyItems[[2]byte](dst, from, axes[0])
	case len(axes) == 1 && s.run == 4:
		return copyItems[[4]byte](dst, from, axes[0])
	case len(axes) == 1 && s.run == 8:
		return copyItems[[8]byte](dst, from, axes[0])
	}
	for i := range axes[0].length {
		dst = s.copyAxes(dst, unsafe.Add(from, i*axes[0].stride), axes[1:])
	}
	return dst
}

// copyItems takes a T of bytes, since a view's items need not be aligned.
func copyItems[T any](dst []byte, from unsafe.Pointer, axis stridedAxis) []byte {
	items := mem.View[T](mem.Borrow(dst))[:axis.length]
	for i := range items {
		items[i] = *(*T)(unsafe.Add(from, i*axis.stride))
	}
	return dst[len(items)*int(unsafe.Sizeof(items[0])):]
}
