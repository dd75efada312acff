package fromarrow

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Restore returns c as l's type. c holds the field's storage, in which a fixed-size list may be a
// plain one, as it is in Parquet. A row that does not fit gives a column.RowError.
func (l *Layout) Restore(a *mem.Account, c *column.Column) (column.Column, error) {
	if l.form == dictionary {
		return l.Children[0].Restore(a, c)
	}
	stored, err := l.restoreParts(a, c)
	if err != nil {
		return column.Column{}, err
	}
	return l.interpret(a, stored)
}

func (l *Layout) restoreParts(a *mem.Account, c *column.Column) (column.Column, error) {
	switch {
	case c.Type.Kind == column.List && (l.form == list || l.form == listView || l.form == fixedList):
		items, err := l.Children[0].Restore(a, &c.Children[0])
		if err != nil {
			return column.Column{}, ofRow(err, c)
		}
		lists := column.Column{Type: column.ListOf(items.Type), Len: c.Len, Valid: c.Valid.Retain(),
			Offsets: c.Offsets.Retain(), Children: []column.Column{items}}
		if l.stored.Kind == column.List {
			return lists, nil
		}
		defer lists.Release()
		return tensorsOfLists(a, &lists, l.stored, 1)
	case c.Type.Kind == column.Struct && l.form == structure && len(c.Children) == len(l.Children):
		out := column.Column{Type: l.stored, Len: c.Len, Valid: c.Valid.Retain()}
		for i, child := range l.Children {
			field, err := child.Restore(a, &c.Children[i])
			if out.Children = append(out.Children, field); err != nil {
				out.Release()
				return column.Column{}, err
			}
		}
		return out, nil
	}
	return column.Convert(a, c, l.stored)
}

// ofRow turns an error about one of the children of lists into one about its list.
func ofRow(err error, lists *column.Column) error {
	if e := (*column.RowError)(nil); errors.As(err, &e) {
		e.Row = min(max(lists.RowOfItem(e.Row-int(lists.Bounds()[0])), 0), lists.Len-1)
	}
	return err
}

// interpret consumes an extension type's storage, and returns what it stands for.
func (l *Layout) interpret(a *mem.Account, c column.Column) (out column.Column, err error) {
	if l.Type == l.stored && l.axes == nil {
		return c, nil
	}
	stored := l.Type
	if l.axes != nil {
		shape := make([]int, len(l.axes))
		for i, axis := range l.axes {
			shape[axis] = l.Type.Shape[i]
		}
		stored = column.TensorOf(l.Type.Elem, shape...)
	}
	defer c.Release()
	switch from := c.Type.Kind; {
	case from == column.Int8 && stored.Kind == column.Bool:
		out = column.Make(a, stored, c.Len)
		for i, b := range c.Data.Bytes {
			out.Data.Bytes[i] = min(b, 1)
		}
		out.Valid = c.Valid.Retain()
	case from == column.List:
		out, err = tensorsOfLists(a, &c, stored, len(stored.Shape))
	case from == column.Struct && stored.Kind == column.Tensor:
		out, err = tensorsOfParts(a, &c, stored)
	default:
		out = c.Retain()
		out.Type = stored
	}
	if err != nil || l.axes == nil {
		return out, err
	}
	return transposed(a, out, l.Type, l.axes), nil
}

// tensorsOfLists reads depth levels of lists as the first dimensions of t.
func tensorsOfLists(a *mem.Account, c *column.Column, t *column.Type, depth int) (column.Column, error) {
	rank := len(t.Shape)
	dims, spans := make([]int32, c.Len*rank), make([]span, c.Len)
	leaves := c
	for range depth {
		leaves = &leaves.Children[0]
	}
	for row := range spans {
		level, from, to := c, row, row+1
		shape := dims[row*rank:][:rank]
		for axis, d := range t.Shape {
			shape[axis] = int32(max(d, 0))
		}
		for axis := 0; axis < depth && !c.IsNull(row); axis++ {
			bounds := level.Bounds()[from : to+1]
			if t.Shape[axis] == column.Unknown && from < to {
				shape[axis] = int32(min(bounds[1]-bounds[0], math.MaxInt32))
			}
			for i := range to - from {
				if size := bounds[i+1] - bounds[i]; size != int64(shape[axis]) {
					return column.Column{}, &column.RowError{Row: row, Reason: fmt.Sprintf(
						"has a list of %d items, where %s needs %d", size, t, shape[axis])}
				}
			}
			level, from, to = &level.Children[0], int(bounds[0]), int(bounds[to-from])
			spans[row] = span{from, to}
		}
	}
	return tensorsOfSpans(a, c, leaves, t, dims, spans), nil
}

// tensorsOfParts reads the data and shapes of arrow.variable_shape_tensor.
func tensorsOfParts(a *mem.Account, c *column.Column, t *column.Type) (column.Column, error) {
	rank, data := len(t.Shape), &c.Children[0]
	dims, spans := slices.Clone(mem.View[int32](c.Children[1].Flat().Data)), make([]span, c.Len)
	for row := range spans {
		shape, size, fits := dims[row*rank:][:rank], 1.0, true
		for axis, want := range t.Shape {
			if c.IsNull(row) {
				shape[axis] = int32(max(want, 0))
			}
			size *= float64(shape[axis])
			fits = fits && shape[axis] >= 0 && (want == column.Unknown || want == int(shape[axis]))
		}
		if c.IsNull(row) {
			continue
		}
		spans[row].From, spans[row].To = data.Span(row, row+1)
		if !fits || size != float64(spans[row].Len()) {
			return column.Column{}, &column.RowError{Row: row, Reason: fmt.Sprintf(
				"has %d values and the shape %s, which do not make a %s", spans[row].Len(), column.FormatShape(shape), t)}
		}
	}
	return tensorsOfSpans(a, c, &data.Children[0], t, dims, spans), nil
}

// tensorsOfSpans gives each of c's rows its span of leaves, or nulls if the row is null.
func tensorsOfSpans(a *mem.Account, c, leaves *column.Column, t *column.Type, dims []int32, spans []span) column.Column {
	rank, each := len(t.Shape), max(column.Product(leaves.Type.Shape), 1)
	var parts []*column.Column
	var run span
	flush := func(always bool) {
		if always || run.Len() > 0 {
			part := leaves.Slice(run.From, run.To)
			parts, run = append(parts, &part), span{}
		}
	}
	for row, own := range spans {
		switch size := column.Product(dims[row*rank:][:rank]); {
		case size == 0:
		case c.IsNull(row):
			flush(false)
			nulls := column.Nulls(a, leaves.Type, size/each)
			parts = append(parts, &nulls)
		case own.From == run.To:
			run.To = own.To
		default:
			flush(false)
			run = own
		}
	}
	flush(len(parts) == 0)
	out := column.Shaped(a, t, flattened(a, concat(a, parts)), dims)
	out.Valid = c.Valid.Retain()
	return out
}

// concat consumes parts.
func concat(a *mem.Account, parts []*column.Column) column.Column {
	out := column.Concat(a, parts)
	for _, part := range parts {
		part.Release()
	}
	return out
}

// flattened consumes the items of a tensor. If they are tensors themselves it returns their values,
// null wherever the item is.
func flattened(a *mem.Account, items column.Column) column.Column {
	if items.Type.Kind != column.Tensor {
		return items
	}
	defer items.Release()
	values, each := items.Values(), column.Product(items.Type.Shape)
	if items.Nulls() > 0 {
		hide(a, &values, func(i int) bool { return items.IsNull(i / each) })
	}
	return values
}

// hide makes more of c's rows null.
func hide(a *mem.Account, c *column.Column, hidden func(row int) bool) {
	valid := a.Alloc(c.Len)
	for row := range valid.Bytes {
		if valid.Bytes[row] = 1; c.IsNull(row) || hidden(row) {
			valid.Bytes[row] = 0
		}
	}
	c.Valid.Release()
	c.Valid = valid
}

// transposed consumes tensors, and returns them with axis i taken from their axis axes[i].
func transposed(a *mem.Account, c column.Column, t *column.Type, axes []int) column.Column {
	defer c.Release()
	var picks []column.Pick
	var dims []int32
	var shape []int
	var walk func(axis, at int)
	walk = func(axis, at int) {
		if axis == len(axes) {
			picks = append(picks, column.Pick(at))
			return
		}
		stride := column.Product(shape[axes[axis]+1:])
		for i := range shape[axes[axis]] {
			walk(axis+1, at+i*stride)
		}
	}
	for row := range c.Len {
		shape = c.ShapeAt(row, shape[:0])
		for _, axis := range axes {
			dims = append(dims, int32(shape[axis]))
		}
		if from, to := c.Span(row, row+1); from < to {
			walk(0, from)
		}
	}
	out := column.Shaped(a, t, column.Gather(a, []*column.Column{&c.Children[0]}, picks), dims)
	out.Valid = c.Valid.Retain()
	return out
}

// A span is rows From to To of a column.
type span struct{ From, To int }

func (s span) Len() int { return s.To - s.From }
