package kernel

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// An Arrangement says where each item of a new column comes from, and what shape each row has.
type Arrangement struct {
	ShapeList
	stretches []stretch
	count     int // The items in all the stretches.
	origin    int // The first item of the source's current row.
}

// A stretch is consecutive items of the source, or copies of the padding.
type stretch struct{ from, count int }

const padding = -1

// Take appends items of the source's current row.
func (p *Arrangement) Take(from, count int) {
	from += p.origin
	p.count += count
	if last := len(p.stretches) - 1; last >= 0 && p.stretches[last].from != padding &&
		p.stretches[last].from+p.stretches[last].count == from {
		p.stretches[last].count += count
	} else if count > 0 {
		p.stretches = append(p.stretches, stretch{from, count})
	}
}

// Pad appends copies of the fill.
func (p *Arrangement) Pad(count int) {
	if p.count += count; count > 0 {
		p.stretches = append(p.stretches, stretch{padding, count})
	}
}

// Rearrange returns rows of type t that have rank axes, and are made of c's items and of fill. place is called for
// each row that is not null, and may change the shape that it is given.
func Rearrange(a *mem.Account, c *column.Column, t *column.Type, rank int, fill *column.Column, dst mem.Buffer,
	place func(shape []int, out *Arrangement) error,
) (column.Column, error) {
	var blank []int
	if rank > 0 && c.Valid.Present() {
		blank = EmptyShape(t, nil)
	}
	p := Arrangement{ShapeList: ShapeList{Type: t}, stretches: make([]stretch, 0, 2*c.Len)}
	shape := make([]int, 0, 8)
	for row := range c.Len {
		if c.IsNull(row) {
			p.Pad(column.Product(blank))
			p.Add(blank)
			continue
		}
		p.origin, _ = c.Span(row, row+1)
		if err := place(c.AxesAt(row, shape), &p); err != nil {
			return column.Column{}, &column.RowError{Row: row, Reason: err.Error()}
		}
	}
	if len(p.stretches) > 1 || p.count > c.Children[0].Len {
		if err := ClaimItems(a, c.Children[0].Type, p.count, dst); err != nil {
			return column.Column{}, err
		}
	}
	items := p.collect(a, &c.Children[0], fill, dst)
	if rank == 0 {
		items.Valid = BothValid(a, items.Valid, c.Valid)
		return items, nil
	}
	out := column.Column{Type: t, Len: c.Len, Valid: c.Valid.Retain(), Children: []column.Column{items}}
	p.Describe(a, &out)
	return out, nil
}

// collect copies the stretches. With no fill, padding lies beneath null rows and may be anything.
func (p *Arrangement) collect(a *mem.Account, items, fill *column.Column, dst mem.Buffer) column.Column {
	if len(p.stretches) == 1 && p.stretches[0].from != padding {
		return items.Slice(p.stretches[0].from, p.stretches[0].from+p.count)
	}
	if fill == nil {
		blank := BlankRow(a, items.Type)
		defer blank.Release()
		fill = &blank
	}
	if width := items.Type.Kind.Width(); width > 0 && !items.Valid.Present() {
		out := Allocate(a, items.Type, p.count, dst)
		zero := slices.Max(fill.Data.Bytes) == 0
		rest := out.Data.Bytes
		for _, s := range p.stretches {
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
	picks := make([]column.Pick, 0, p.count)
	for _, s := range p.stretches {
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
