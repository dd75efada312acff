package ragged

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Check returns a column.RowError for a row that cannot be padded: one that is longer than its
// padded shape, or has a null in the place of a list.
func (p *Padder) Check(rows *column.Column) error {
	for _, entry := range p.entries {
		if err := entry.Check(rows); err != nil {
			return err
		}
	}
	if p.sizes == nil {
		return nil
	}
	nullable := false
	for c, level := rows, 0; level < len(p.path); c, level = &c.Children[p.path[level]], level+1 {
		nullable = nullable || c.Valid.Present()
	}
	shape := make([]int, len(p.sizes))
	for row := 0; row < rows.Len && (nullable || p.limited); row++ {
		clear(shape)
		if !measure(rows, p.path, row, row+1, shape) {
			return &column.RowError{Row: row, Field: p.field, Reason: "has a null in the place of a list, so it cannot be padded" + nullCure}
		}
		for axis, size := range p.sizes {
			if size != column.Unknown && shape[axis] > size {
				return &column.RowError{Row: row, Field: p.field, Reason: fmt.Sprintf("has shape %s, which does not fit the "+
					"padded shape %s. Cut it first, as col(...)[:n] does, or enlarge padded_shapes",
					column.FormatShape(shape), column.FormatShape(p.sizes))}
			}
		}
	}
	return nil
}

// measure raises shape until it holds rows from to to of c. It reports false at a null above the items.
func measure(c *column.Column, path []int, from, to int, shape []int) bool {
	var scratch [4]int
	for _, child := range path {
		rank := max(len(c.Type.Shape), 1)
		if c.Type.Kind == column.Struct {
			rank = 0
		}
		if c.Valid.Present() && slices.Contains(c.Valid.Bytes[from:to], 0) {
			return false
		}
		for row := from; row < to && rank > 0; row++ {
			for axis, size := range c.AxesAt(row, scratch[:0]) {
				shape[axis] = max(shape[axis], size)
			}
		}
		from, to = c.Span(from, to)
		c, shape = &c.Children[child], shape[rank:]
	}
	return true
}

// TooLarge is the error of a batch that would take this many bytes when padded.
type TooLarge float64

func (TooLarge) Error() string { return "the padded batch is too large" }

func checkSize(values float64, width int, mostBytes int64) error {
	if size := values * float64(width); size > float64(mostBytes) || values > math.MaxInt32 {
		return TooLarge(size)
	}
	return nil
}

// paddedLength returns the size of the length axis in a batch whose longest row is given.
func (p *Padder) paddedLength(longest int) int {
	if p.sizes[p.axis] != column.Unknown {
		return p.sizes[p.axis]
	}
	return (longest + p.step - 1) / p.step * p.step
}

// indent returns how much padding comes before a row of some length, along a length axis of a given size.
func (p *Padder) indent(length, size int) int {
	if p.left {
		return size - length
	}
	return 0
}

// Pad returns the picked rows of sources, which have passed Check, padded to one shape.
// No value's column may take more than mostBytes.
func (p *Padder) Pad(a *mem.Account, sources []*column.Column, picks []column.Pick, mostBytes int64) (column.Column, error) {
	if p.masked != nil {
		return p.mask(a, sources, picks, mostBytes)
	}
	if p.entries != nil {
		out := column.Column{Type: p.Type, Len: len(picks)}
		for _, entry := range p.entries {
			child, err := entry.Pad(a, sources, picks, mostBytes)
			if err != nil {
				out.Release()
				return column.Column{}, err
			}
			out.Children = append(out.Children, child)
		}
		return out, nil
	}
	items := make([]*column.Column, len(sources), len(sources)+1)
	for i, c := range sources {
		for _, child := range p.path {
			c = &c.Children[child]
		}
		items[i] = c
	}
	if p.sizes == nil {
		return column.Gather(a, items, picks), nil
	}

	shape := make([]int, len(p.sizes))
	for _, pick := range picks {
		measure(sources[pick.Source()], p.path, pick.Row(), pick.Row()+1, shape)
	}
	shape[p.axis] = p.paddedLength(shape[p.axis])
	total, dims := float64(len(picks)), make([]int32, len(shape))
	for axis, size := range p.sizes {
		shape[axis] = max(shape[axis], size)
		total, dims[axis] = total*float64(shape[axis]), int32(shape[axis])
	}
	w := padWriter{padder: p, items: items, shape: shape}
	nullable := slices.ContainsFunc(items, func(c *column.Column) bool { return c.Valid.Present() })
	if w.width = p.Type.Elem.Kind.Width(); nullable {
		w.width = 0
	}
	if err := checkSize(total, cmp.Or(w.width, 8), mostBytes); err != nil {
		return column.Column{}, err
	}
	values := w.write(a, p.path, sources, picks, int(total))
	return column.Shaped(a, p.Type, values, slices.Repeat(dims, len(picks))), nil
}

// A padWriter writes the items of a padded batch from first to last. Items of a fixed width are
// copied a run at a time. Text and nulls are picked one by one, and gathered at the end.
type padWriter struct {
	padder *Padder
	items  []*column.Column
	shape  []int
	width  int // Of an item that is copied, or 0.

	source  int
	written int
	out     []byte
	picks   []column.Pick
}

func (w *padWriter) write(a *mem.Account, path []int, sources []*column.Column, picks []column.Pick, total int) column.Column {
	t := w.items[0].Type
	out := column.Column{Type: t, Len: total}
	if w.width > 0 {
		out.Data = a.Alloc(total * w.width)
		w.out = out.Data.Bytes
	} else {
		w.picks = make([]column.Pick, total)
	}
	for i, pick := range picks {
		w.source = pick.Source()
		w.row(sources[w.source], path, pick.Row(), 0, i)
	}
	w.padTo(total)
	if w.width > 0 {
		return out
	}
	padding := column.Column{Type: t, Len: 1, Data: mem.Buffer{Bytes: w.padder.value}}
	if t.Kind.Width() == 0 {
		padding.Offsets = mem.Borrow([]int64{0, int64(len(w.padder.value))})
	}
	return column.Gather(a, append(w.items, &padding), w.picks)
}

// row writes one row of c, whose first axis is the given one. place numbers the row among the
// padded batch's cells of the axes before that.
func (w *padWriter) row(c *column.Column, path []int, row, axis, place int) {
	for len(path) > 0 && c.Type.Kind == column.Struct {
		c, path = &c.Children[path[0]], path[1:]
	}
	if len(path) == 0 {
		w.run(place, row, 1)
		return
	}
	var scratch [4]int
	first, _ := c.Span(row, row+1)
	w.block(&c.Children[0], path[1:], c.AxesAt(row, scratch[:0]), first, axis, place)
}

// block writes the rows of c from first on, which are laid out in a shape.
func (w *padWriter) block(c *column.Column, path, shape []int, first, axis, place int) {
	if place *= w.shape[axis]; axis == w.padder.axis {
		place += w.padder.indent(shape[0], w.shape[axis])
	}
	if len(path) == 0 && slices.Equal(shape[1:], w.shape[axis+1:]) {
		w.run(place*column.Product(w.shape[axis+1:]), first, column.Product(shape))
		return
	}
	for i, step := 0, column.Product(shape[1:]); i < shape[0]; i++ {
		if len(shape) > 1 {
			w.block(c, path, shape[1:], first+i*step, axis+1, place+i)
		} else {
			w.row(c, path, first+i, axis+1, place+i)
		}
	}
}

// run writes n of the source's items, from first on, at a place.
func (w *padWriter) run(place, first, n int) {
	w.padTo(place)
	w.written += n
	if w.width > 0 {
		copy(w.out[place*w.width:], w.items[w.source].Data.Bytes[first*w.width:][:n*w.width])
		return
	}
	for i := range n {
		w.picks[place+i] = column.PickOf(w.source, first+i)
	}
}

func (w *padWriter) padTo(place int) {
	if w.width > 0 {
		fill(w.out[w.written*w.width:place*w.width], w.padder.value)
	} else {
		fill(w.picks[w.written:place], []column.Pick{column.PickOf(len(w.items), 0)})
	}
	w.written = place
}
