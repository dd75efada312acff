package kernel

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A ShapeList collects the shapes of the rows of a new list or tensor column.
type ShapeList struct {
	Type *column.Type
	dims []int32
}

// Add appends the next row's shape.
func (s *ShapeList) Add(shape []int) {
	for _, d := range shape {
		s.dims = append(s.dims, int32(d))
	}
}

// Describe sets the offsets and dimensions of out, if its type has any.
func (s *ShapeList) Describe(a *mem.Account, out *column.Column) {
	if s.Type.FixedShape() {
		return
	}
	var offsets []int64
	out.Offsets, offsets = mem.Make[int64](a, out.Len+1)
	offsets[0] = 0
	rank := max(len(s.Type.Shape), 1)
	for row := range out.Len {
		offsets[row+1] = offsets[row] + int64(column.Product(s.dims[row*rank:][:rank]))
	}
	if s.Type.Kind == column.Tensor {
		out.Dims = mem.Copy(a, s.dims)
	}
}

// A RowWriter builds a column of tensors or lists of numbers, for a kernel that computes one row at a time and only
// then learns its shape.
type RowWriter struct {
	account    *mem.Account
	shapes     ShapeList
	data       mem.Buffer
	rows, used int
	varies     bool
}

// NewRowWriter begins n rows of type t, in dst if that is present. The caller must call Release.
func NewRowWriter(a *mem.Account, t *column.Type, n int, dst mem.Buffer) (*RowWriter, error) {
	if err := ClaimItems(a, t.Elem, n*t.RowWidth()/t.Elem.Kind.Width(), dst); err != nil {
		return nil, err
	}
	w := &RowWriter{account: a, shapes: ShapeList{Type: t}, data: dst.Retain(), rows: n, varies: !t.FixedShape()}
	if !w.data.Present() {
		w.data = a.Alloc(n * t.RowWidth())
	}
	return w, nil
}

// Next returns the memory of the next row, which is good until the next call. It fails if its claim is refused.
func (w *RowWriter) Next(shape []int) ([]byte, error) {
	start := w.used
	w.used += column.Product(shape) * w.shapes.Type.Elem.Kind.Width()
	if w.varies {
		w.shapes.Add(shape)
		if had := cap(w.data.Bytes); w.used > had {
			if err := w.account.Claim(max(w.used, 2*len(w.data.Bytes))); err != nil {
				return nil, err
			}
			defer func() { _ = w.account.Claim(-min(had, start)) }()
		}
		w.data = w.data.Resize(w.account, w.used)
	}
	return w.data.Bytes[start:w.used], nil
}

// Column returns the rows, once all are written.
func (w *RowWriter) Column() column.Column {
	t := w.shapes.Type
	items := column.Column{Type: t.Elem, Len: w.used / t.Elem.Kind.Width(), Data: w.data.Retain()}
	out := column.Column{Type: t, Len: w.rows, Children: []column.Column{items}}
	w.shapes.Describe(w.account, &out)
	return out
}

// Release drops the writer's own reference to the memory.
func (w *RowWriter) Release() { w.data.Release() }
