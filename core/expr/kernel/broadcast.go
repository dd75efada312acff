package kernel

import (
	"bytes"
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// An ItemFunc computes n items from columns of n items each, which it borrows.
type ItemFunc func(a *mem.Account, operands []column.Column, n int, dst mem.Buffer) (column.Column, error)

// ApplyToItems broadcasts the operands' n rows to the lists and tensors of t, and puts those around f's result.
// It replaces each operand with its items, one level of t at a time.
func ApplyToItems(a *mem.Account, t *column.Type, operands []column.Column, n int, dst mem.Buffer, f ItemFunc) (column.Column, error) {
	if t.Elem == nil {
		return f(a, operands, n, dst)
	}
	out, err := commonRows(a, t, operands, n)
	if err != nil {
		return column.Column{}, err
	}
	_, count := out.Span(0, n)
	if err := claimBroadcast(a, t.Elem, operands, &out, count, dst); err != nil {
		out.Release()
		return column.Column{}, err
	}
	for i := range operands {
		items := broadcastItems(a, &operands[i], &out, count)
		operands[i].Release()
		operands[i] = items
	}
	items, err := ApplyToItems(a, t.Elem, operands, count, dst, f)
	if err != nil {
		if e := (*column.RowError)(nil); errors.As(err, &e) {
			e.Row = out.RowOfItem(e.Row)
		}
		out.Release()
		return column.Column{}, err
	}
	out.Children = []column.Column{items}
	return out, nil
}

// commonRows returns a list or tensor column, without its items, whose rows have the shapes to which
// the operands' rows broadcast.
func commonRows(a *mem.Account, t *column.Type, operands []column.Column, n int) (column.Column, error) {
	out := column.Column{Type: t, Len: n}
	model, uniform := -1, true
	for i := range operands {
		c := &operands[i]
		out.Valid = BothValid(a, out.Valid, c.Valid)
		if c.Type.Elem != nil && model < 0 {
			model = i
		} else if c.Type.Elem != nil {
			uniform = uniform && sameShapes(c, &operands[model])
		}
	}
	switch {
	case t.FixedShape() && !slices.ContainsFunc(operands, func(c column.Column) bool { return c.Type.VariableShape() }):
		return out, nil
	case uniform && !hidesItems(out.Valid, &operands[model]):
		out.Offsets, out.Dims = OffsetsFromZero(a, &operands[model]), operands[model].Dims.Retain()
		return out, nil
	}
	rows := ShapeList{Type: t}
	var shape, next, before []int
	for row := range n {
		shape = shape[:0]
		for i := 0; i < len(operands) && !out.IsNull(row); i++ {
			var ok bool
			before, next = append(before[:0], shape...), operands[i].AxesAt(row, next[:0])
			if shape, ok = Broadcast(shape, next); !ok || CheckSize(shape) != nil {
				out.Release()
				return column.Column{}, RowErrorf(row, "cannot be combined with another operand: the shapes %s and %s do not broadcast",
					column.FormatShape(before), column.FormatShape(next))
			}
		}
		if out.IsNull(row) {
			shape = EmptyShape(t, shape[:0])
		}
		rows.Add(shape)
	}
	rows.Describe(a, &out)
	return out, nil
}

// hidesItems reports whether c has items in a row that valid marks as null. They must be left out,
// or they could cause an error that the row does not have.
func hidesItems(valid mem.Buffer, c *column.Column) bool {
	bounds := c.Bounds()
	for row, ok := range valid.Bytes {
		if ok == 0 && bounds[row] != bounds[row+1] {
			return true
		}
	}
	return false
}

// sameShapes reports whether two lists or tensors agree, in type and row by row, on their outer shape.
func sameShapes(x, y *column.Column) bool {
	if x.Type.Kind != y.Type.Kind || !slices.Equal(x.Type.Shape, y.Type.Shape) || !bytes.Equal(x.Dims.Bytes, y.Dims.Bytes) {
		return false
	}
	xs, ys := x.Bounds(), y.Bounds()
	for i := range xs {
		if xs[i]-xs[0] != ys[i]-ys[0] {
			return false
		}
	}
	return true
}

// broadcastItems returns an item of c for each of the count items of result.
func broadcastItems(a *mem.Account, c, result *column.Column, count int) column.Column {
	if sameShapes(c, result) {
		return c.Values()
	}
	var items column.Column
	if c.Type.Elem != nil {
		items = c.Values()
	} else {
		items = c.Retain()
		items.Valid.Release() // The result has these nulls.
		items.Valid = mem.Buffer{}
	}
	defer items.Release()
	if width := items.Type.Kind.Width(); width > 0 && !items.Valid.Present() {
		out := column.Make(a, items.Type, count)
		broadcastRows(out.Data.Bytes, items.Data.Bytes, width, c, result)
		return out
	}
	if items.Len == 0 {
		return column.Nulls(a, items.Type, count)
	}
	numbers := make([]column.Pick, items.Len)
	for i := range numbers {
		numbers[i] = column.PickOf(0, i)
	}
	picks := make([]column.Pick, count)
	broadcastRows(mem.Borrow(picks).Bytes, mem.Borrow(numbers).Bytes, 8, c, result)
	return column.Gather(a, []*column.Column{&items}, picks)
}

// broadcastRows copies src, which has width bytes for each item of c, to dst in result's shapes.
func broadcastRows(dst, src []byte, width int, c, result *column.Column) {
	var from, to []int
	for row := range c.Len {
		from, to = c.AxesAt(row, from[:0]), result.AxesAt(row, to[:0])
		have, want := column.Product(from)*width, column.Product(to)*width
		if result.IsNull(row) {
			clear(dst[:want])
		} else if want > 0 {
			repeatAxes(dst[:want], src[:have], to, from)
		}
		dst, src = dst[want:], src[have:]
	}
}

// repeatAxes fills dst, of shape to, by repeating src along the axes that it lacks or has as 1.
func repeatAxes(dst, src []byte, to, from []int) {
	if len(dst) == len(src) {
		copy(dst, src)
		return
	}
	step := len(dst) / to[0]
	if len(from) == len(to) {
		if count := from[0]; count > 1 {
			for i, part := 0, len(src)/count; i < count; i++ {
				repeatAxes(dst[i*step:][:step], src[i*part:][:part], to[1:], from[1:])
			}
			return
		}
		from = from[1:]
	}
	repeatAxes(dst[:step], src, to[1:], from)
	RepeatPrefix(dst, step)
}

// claimBroadcast claims the count items of a result, and those of each operand that must be copied to
// the shapes of result.
func claimBroadcast(a *mem.Account, item *column.Type, operands []column.Column, result *column.Column, count int, dst mem.Buffer) error {
	for i := range operands {
		if c := &operands[i]; !sameShapes(c, result) {
			if err := ClaimItems(a, ItemOf(c.Type), count, mem.Buffer{}); err != nil {
				return err
			}
		}
	}
	return ClaimItems(a, item, count, dst)
}
