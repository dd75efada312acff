package ops

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
)

// A table of narrow columns is gathered one column at a time across as much of the window as
// possible: a column fits in cache, and a window does not.
const (
	leastTableColumns = 4
	narrowBytes       = 32
	tableJobBytes     = 128 << 20
)

// isNarrowTable reports whether elements are records of many values that each fill only a part of
// a cache line.
func isNarrowTable(f *core.Facts) bool {
	if f.Element == nil || f.Depth > 0 {
		return false
	}
	narrow := 0
	for _, field := range f.Element.Fields {
		if width := field.Type.RowWidth(); width > narrowBytes {
			return false
		} else if width > 0 {
			narrow++
		}
	}
	return narrow >= leastTableColumns
}

// isRegular reports whether a window's chunks are rows of one table, none of them null.
func isRegular(chunks []*core.Chunk) bool {
	return !slices.ContainsFunc(chunks, func(c *core.Chunk) bool {
		return c.Whole() || c.Data.Type != chunks[0].Data.Type || c.Tags.Type != chunks[0].Tags.Type || c.Data.Valid.Present()
	})
}

// gatherTable emits a chunk for each of the parts that picks is cut into.
// If the parts take every row, it frees each of the chunks' columns as it goes.
func gatherTable(s *core.Scope, chunks []*core.Chunk, picks []column.Pick, parts [][]column.Pick, mark core.Mark, emit core.Emit) {
	t, done := chunks[0].Data.Type, 0
	out, lengths := make([]*core.Chunk, len(parts)), make([]int, len(parts))
	for i, part := range parts {
		data := column.Column{Type: t, Len: len(part), Children: make([]column.Column, len(t.Fields))}
		out[i], lengths[i] = &core.Chunk{Data: data, Mark: mark.From(done)}, len(part)
		done += len(part)
	}
	route := column.NewRoute(s.Memory, len(chunks), picks)
	defer route.Release()
	left := -done
	for _, c := range chunks {
		left += c.Len()
	}
	s.Spread(len(t.Fields)+1, func(field int) {
		of := func(c *core.Chunk) *column.Column {
			if field == 0 {
				return &c.Tags
			}
			return &c.Data.Children[field-1]
		}
		pieces := make([]*column.Column, len(chunks))
		for i, c := range chunks {
			pieces[i] = of(c)
		}
		free := func() {
			for i := 0; left == 0 && i < len(pieces); i++ {
				pieces[i].Release()
				*pieces[i] = column.Column{}
			}
		}
		for i, part := range route.Gather(s.Memory, pieces, lengths, free) {
			*of(out[i]) = part
		}
	})
	for _, c := range out {
		emit(c)
	}
}
