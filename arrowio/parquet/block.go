package parquet

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/format"
	"headrace/arrowio/mem"
)

// A block is rows first to end of a row group.
type block struct {
	scanner    *scanner
	group      *rowGroup
	first, end int64
}

func (b *block) Start() format.Checkpoint { return format.Checkpoint{b.group.first + b.first} }

func (b *block) Release() { b.group.release() }

func (b *block) Decode(out format.Sink) {
	rows, err := b.assemble()
	if err != nil {
		rows.Release()
		out.Fail(fmt.Errorf("%w. Records %d to %d are lost", err, b.group.first+b.first, b.group.first+b.end-1))
		return
	}
	b.deliver(out, rows)
}

// readLeaves first does all that needs no waiting, since a neighbouring block is often loading the
// very page that this one comes to.
func (b *block) readLeaves(leaves []leafRows) []error {
	errs, done := make([]error, len(leaves)), make([]bool, len(leaves))
	for _, wait := range []bool{false, true} {
		for i, c := range b.group.chunks {
			if done[i] {
				continue
			}
			var pages []*page
			if pages, done[i], errs[i] = c.cover(b.first, b.end, wait); !done[i] {
				continue
			}
			if errs[i] == nil {
				errs[i] = c.read(&leaves[i], pages, b.first, b.end)
			}
			c.finish(b.first, b.end)
		}
	}
	return errs
}

// assemble returns the columns with the types that this file stores, in a struct that has no type yet.
func (b *block) assemble() (rows column.Column, _ error) {
	if b.group.err != nil {
		return rows, b.group.err
	}
	a, fields := b.scanner.source.memory, b.scanner.format.element.Fields
	leaves := make([]leafRows, len(b.group.chunks))
	defer func() {
		for i := range leaves {
			leaves[i].release()
		}
	}()
	errs := b.readLeaves(leaves)
	rows = column.Column{Type: b.scanner.format.element, Len: int(b.end - b.first), Children: make([]column.Column, len(fields))}
	for i, part := range b.group.columns {
		if part.node == nil {
			rows.Children[i] = b.scanner.entry.partition.column(a, fields[i], rows.Len)
			continue
		}
		for _, err := range errs[part.from:part.to] {
			if err != nil {
				return rows, inColumn(fields[i].Name, err)
			}
		}
		var sound bool
		if rows.Children[i], _, sound = part.node.assemble(a, leaves[part.from:]); !sound || rows.Children[i].Len != rows.Len {
			return rows, inColumn(fields[i].Name, damaged("its levels contradict each other"))
		}
	}
	return rows, nil
}

// deliver consumes rows, and gives them the dataset's type. It finds any that cannot have it by
// halving, so that sound blocks pay nothing for the search.
func (b *block) deliver(out format.Sink, rows column.Column) {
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
		return column.Convert(a, c, t)
	}
	restored, err := n.layout.Restore(a, c)
	if err != nil {
		return column.Column{}, err
	}
	defer restored.Release()
	return column.Convert(a, &restored, t)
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
