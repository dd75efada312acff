package kernel

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Layout says where each item of a new column comes from, and what shape each row has.
type Layout struct {
	ShapeList
	stretches []stretch
	count     int // The items in all the stretches.
	origin    int // The first item of the source's current row.
}

// A stretch is consecutive items of the source, or copies of the padding.
type stretch struct{ from, count int }

const padding = -1

// Take appends items of the source's current row.
func (l *Layout) Take(from, count int) {
	from += l.origin
	l.count += count
	if last := len(l.stretches) - 1; last >= 0 && l.stretches[last].from != padding &&
		l.stretches[last].from+l.stretches[last].count == from {
		l.stretches[last].count += count
	} else if count > 0 {
		l.stretches = append(l.stretches, stretch{from, count})
	}
}

// Pad appends copies of the fill.
func (l *Layout) Pad(count int) {
	if l.count += count; count > 0 {
		l.stretches = append(l.stretches, stretch{padding, count})
	}
}

// Rearrange returns rows of type t that have rank axes, and are made of c's items and of fill. place is called for
// each row that is not null, and may change the shape that it is given.
func Rearrange(a *mem.Account, c *column.Column, t *column.Type, rank int, fill *column.Column, dst mem.Buffer,
	place func(shape []int, out *Layout) error,
) (column.Column, error) {
	var blank []int
	if rank > 0 && c.Valid.Present() {
		blank = EmptyShape(t, nil)
	}
	l := Layout{ShapeList: ShapeList{Type: t}, stretches: make([]stretch, 0, 2*c.Len)}
	shape := make([]int, 0, 8)
	for row := range c.Len {
		if c.IsNull(row) {
			l.Pad(column.Product(blank))
			l.Add(blank)
			continue
		}
		l.origin, _ = c.Span(row, row+1)
		if err := place(c.AxesAt(row, shape), &l); err != nil {
			return column.Column{}, &column.RowError{Row: row, Reason: err.Error()}
		}
	}
	if len(l.stretches) > 1 || l.count > c.Children[0].Len {
		if err := ClaimItems(a, c.Children[0].Type, l.count, dst); err != nil {
			return column.Column{}, err
		}
	}
	items := l.collect(a, &c.Children[0], fill, dst)
	if rank == 0 {
		items.Valid = BothValid(a, items.Valid, c.Valid)
		return items, nil
	}
	out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain(), Children: []column.Column{items}}
	l.Describe(a, &out)
	return out, nil
}

// collect copies the stretches. With no fill, padding lies beneath null rows and may be anything.
func (l *Layout) collect(a *mem.Account, items, fill *column.Column, dst mem.Buffer) column.Column {
	if len(l.stretches) == 1 && l.stretches[0].from != padding {
		return items.Slice(l.stretches[0].from, l.stretches[0].from+l.count)
	}
	if fill == nil {
		blank := BlankRow(a, items.Type)
		defer blank.Release()
		fill = &blank
	}
	if width := items.Type.Kind.Width(); width > 0 && !items.Valid.Present() {
		out := Allocate(a, items.Type, l.count, dst)
		zero := slices.Max(fill.Data.Bytes) == 0
		rest := out.Data.Bytes
		for _, s := range l.stretches {
			switch part := rest[:s.count*width]; {
			case s.from != padding:
				copy(part, items.Data.Bytes[s.from*width:])
			case zero:
				clear(part)
			default:
				RepeatPrefix(part, copy(part, fill.Data.Bytes))
			}
			rest = rest[s.count*width:]
		}
		return out
	}
	picks := make([]column.Pick, 0, l.count)
	for _, s := range l.stretches {
		for i := range s.count {
			if s.from == padding {
				picks = append(picks, column.PickOf(1, 0))
			} else {
				picks = append(picks, column.PickOf(0, s.from+i))
			}
		}
	}
	return column.Gather(a, []*column.Column{items, fill}, picks)
}
