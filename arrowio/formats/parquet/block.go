package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/mem"
)

// A block is rows first to end of a row group.
type block struct {
	scanner    *scanner
	group      *rowGroup
	first, end int64
}

func (b *block) Start() formats.Checkpoint { return formats.Checkpoint{b.group.first + b.first} }

func (b *block) Release() { b.group.release() }

func (b *block) Decode(out formats.Sink) {
	rows, err := b.assemble(formats.ClaimerOf(out))
	if err != nil {
		rows.Release()
		out.Fail(fmt.Errorf("%w. Records %d to %d are lost", err, b.group.first+b.first, b.group.first+b.end-1))
		return
	}
	b.deliver(out, rows)
}

// TiedToNext implements formats.TiedBlock. A small row group of few columns has only a few pages.
func (b *block) TiedToNext() bool {
	const fewChunks, fewBlocks = 4, 3
	chunks := b.group.chunks
	return len(chunks) > 0 && len(chunks) <= fewChunks && chunks[0].rows <= fewBlocks*b.group.blockRows &&
		b.end < min(chunks[0].rows, b.scanner.end-b.group.first)
}

// Len implements formats.ColumnarBlock.
func (b *block) Len() int { return int(b.end - b.first) }

// Field implements formats.ColumnarBlock.
func (b *block) Field(i int) (column.Column, error) {
	if b.group.err != nil {
		return column.Column{}, b.group.err
	}
	part := b.group.columns[i]
	chunks := b.group.chunks[part.from:max(part.from, part.to)]
	leaves := make([]leafRows, len(chunks))
	defer releaseLeaves(leaves)
	stored, err := b.assembleField(i, leaves, b.readLeaves(formats.Unlimited{}, chunks, leaves))
	defer stored.Release()
	if err != nil {
		return column.Column{}, err
	}
	return conformColumn(b.scanner.source.memory, &stored, part.node, b.scanner.format.element.Fields[i].Type)
}

// readLeaves first does all that needs no waiting, since a neighbouring block is often loading the
// very page that this one comes to.
func (b *block) readLeaves(claimer mem.Claimer, chunks []*columnChunk, leaves []leafRows) []error {
	errs, done := make([]error, len(leaves)), make([]bool, len(leaves))
	for _, wait := range []bool{false, true} {
		for i, c := range chunks {
			if done[i] {
				continue
			}
			var pages []*page
			if pages, done[i], errs[i] = c.cover(claimer, b.first, b.end, wait); !done[i] {
				continue
			}
			if errs[i] == nil {
				errs[i] = c.read(claimer, &leaves[i], pages, b.first, b.end)
			}
			c.finish(b.first, b.end)
		}
	}
	return errs
}

func releaseLeaves(leaves []leafRows) {
	for i := range leaves {
		leaves[i].release()
	}
}

// assemble returns the columns with the types that this file stores, in a struct that has no type yet.
func (b *block) assemble(claimer mem.Claimer) (rows column.Column, err error) {
	if b.group.err != nil {
		return rows, b.group.err
	}
	leaves := make([]leafRows, len(b.group.chunks))
	defer releaseLeaves(leaves)
	errs := b.readLeaves(claimer, b.group.chunks, leaves)
	rows = column.Column{Type: b.scanner.format.element, Len: b.Len(), Children: make([]column.Column, len(b.group.columns))}
	for i, part := range b.group.columns {
		if rows.Children[i], err = b.assembleField(i, leaves[part.from:], errs[part.from:]); err != nil {
			break
		}
	}
	return rows, err
}

// assembleField makes a column of the leaves that come first. The caller releases it, even on an error.
func (b *block) assembleField(i int, leaves []leafRows, errs []error) (column.Column, error) {
	a, field, part := b.scanner.source.memory, b.scanner.format.element.Fields[i], b.group.columns[i]
	if part.node == nil {
		return b.scanner.entry.partition.column(a, field, b.Len()), nil
	} else if err := cmp.Or(errs[:part.to-part.from]...); err != nil {
		return column.Column{}, inColumn(field.Name, err)
	}
	out, _, sound := part.node.assemble(a, leaves)
	if !sound || out.Len != b.Len() {
		return out, inColumn(field.Name, formats.Damaged("its levels contradict each other"))
	}
	return out, nil
}

// deliver consumes rows, and gives them the dataset's type. It finds any that cannot have it by
// halving, so that sound blocks pay nothing for the search.
func (b *block) deliver(out formats.Sink, rows column.Column) {
	conformed, err := b.conform(&rows)
	if err == nil {
		rows.Release()
		out.Rows(conformed)
		return
	}
	defer rows.Release()
	if rows.Len == 1 {
		out.Fail(err)
		return
	}
	a := b.scanner.source.memory
	b.deliver(out, column.Own(a, rows.Slice(0, rows.Len/2)))
	b.deliver(out, column.Own(a, rows.Slice(rows.Len/2, rows.Len)))
}

func (b *block) conform(rows *column.Column) (column.Column, error) {
	out := column.Column{Type: rows.Type, Len: rows.Len, Children: make([]column.Column, len(rows.Children))}
	for i, field := range rows.Type.Fields {
		var err error
		if out.Children[i], err = conformColumn(b.scanner.source.memory, &rows.Children[i], b.group.columns[i].node, field.Type); err != nil {
			out.Release()
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Field = fmt.Sprintf("[%q]%s", field.Name, bad.Field)
			}
			return column.Column{}, fmt.Errorf("%w. Write the file again with that mended, or leave the column out", err)
		}
	}
	return out, nil
}

func conformColumn(a *mem.Account, c *column.Column, n *node, t *column.Type) (column.Column, error) {
	if !validText(c) {
		return column.Column{}, &column.RowError{Reason: "is marked as text, but is not UTF-8"}
	}
	if n == nil || n.layout == nil {
		return castColumn(a, c, t)
	}
	restored, err := n.layout.Restore(a, c)
	if err != nil {
		return column.Column{}, err
	}
	defer restored.Release()
	return castColumn(a, &restored, t)
}

func castColumn(a *mem.Account, c *column.Column, t *column.Type) (column.Column, error) {
	whole := column.AddMissingFields(a, c, t)
	defer whole.Release()
	return fromarrow.Cast(a, &whole, t)
}

// validText checks the strings of a column whose buffers hold its rows and no others.
func validText(c *column.Column) bool {
	for i := range c.Children {
		if !validText(&c.Children[i]) {
			return false
		}
	}
	if c.Type.Kind != column.String {
		return true
	}
	text := c.Data.Bytes
	for _, start := range c.Bounds() {
		if start < int64(len(text)) && !utf8.RuneStart(text[start]) {
			return false
		}
	}
	return utf8.Valid(text)
}
