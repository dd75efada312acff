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

// gatherTable emits a chunk for each part, whose picks count rows from the start of all the chunks.
// If the parts take every row, it frees each of the chunks' columns as it goes.
func gatherTable(s *core.Scope, chunks []*core.Chunk, parts [][]column.Pick, mark core.Mark, emit core.Emit) {
	t, done := chunks[0].Data.Type, 0
	out := make([]*core.Chunk, len(parts))
	for i, picks := range parts {
		data := column.Column{Type: t, Len: len(picks), Children: make([]column.Column, len(t.Fields))}
		out[i] = &core.Chunk{Data: data, Mark: mark.From(done)}
		done += len(picks)
	}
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
		// Joining reads the column in order, which is the cheapest way to bring it into cache.
		whole := column.Concat(s.Memory, pieces)
		defer whole.Release()
		if left == 0 {
			for _, piece := range pieces {
				piece.Release()
				*piece = column.Column{}
			}
		}
		for i, picks := range parts {
			*of(out[i]) = column.Gather(s.Memory, []*column.Column{&whole}, picks)
		}
	})
	for _, c := range out {
		emit(c)
	}
}
