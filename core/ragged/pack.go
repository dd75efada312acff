package ragged

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// A Packer cuts the documents in elements of one type into pieces, and writes rows of them.
// It is immutable.
type Packer struct {
	Type  *column.Type // Of a packed row.
	Items *column.Type // Of the documents' items: a tuple, if there are several columns.

	packing  *Packing
	columns  []packedColumn
	copied   []int
	ending   int  // The tokens that follow each document: 1 for an eos.
	seamless bool // Nothing in a row shows where documents meet.
}

// For returns the packer for elements of type t.
func (p *Packing) For(t *column.Type) (*Packer, error) {
	packer := &Packer{packing: p, copied: p.copied(), seamless: p.EOS == nil && !p.Segments && !p.Labels && !p.Boundaries}
	var items []*column.Type
	for place := range p.Columns {
		c, err := p.columnAt(place, t)
		if err != nil {
			return nil, err
		}
		packer.columns, items = append(packer.columns, c), append(items, c.item)
	}
	if p.EOS != nil {
		packer.ending = 1
	}
	if packer.Type, packer.Items = column.StructOf(p.fields(items), false), items[0]; len(items) > 1 {
		packer.Items = tupleOf(items)
	}
	return packer, p.checkLabelsKept(t)
}

func tupleOf(types []*column.Type) *column.Type {
	fields := make([]column.Field, len(types))
	for i, t := range types {
		fields[i] = column.Field{Name: fmt.Sprint(i), Type: t}
	}
	return column.StructOf(fields, true)
}

// RowBytes returns the size of a packed row.
func (p *Packer) RowBytes() (size int) {
	for _, f := range p.Type.Fields {
		size += f.Type.RowWidth()
	}
	return size
}

// Documents returns the chosen column of rows, or a tuple if there are several. It gives a column.RowError for a
// row that has a null, or whose columns differ in length.
func (p *Packer) Documents(a *mem.Account, rows *column.Column) (column.Column, error) {
	tokens, err := p.columns[0].take(a, rows)
	if err != nil || len(p.columns) == 1 {
		return tokens, err
	}
	all, types := []column.Column{tokens}, []*column.Type{tokens.Type}
	for _, c := range p.columns[1:] {
		lists, err := c.take(a, rows)
		if all, types = append(all, lists), append(types, lists.Type); err == nil {
			err = c.checkAligned(&lists, &tokens, p.columns[0].ref)
		}
		if err != nil {
			column.ReleaseAll(all)
			return column.Column{}, err
		}
	}
	return column.Column{Type: tupleOf(types), Len: rows.Len, Children: all}, nil
}

// tokensOf returns the first of the columns that Documents gave.
func (p *Packer) tokensOf(documents *column.Column) *column.Column {
	if len(p.columns) > 1 {
		return &documents.Children[0]
	}
	return documents
}

// CheckFit returns a column.RowError for the first of the documents that is longer than a row.
func (p *Packer) CheckFit(documents *column.Column) error {
	for row := range documents.Len {
		if n := lengthAt(p.tokensOf(documents), row) + p.ending; n > p.packing.Length {
			return &column.RowError{Row: row, Field: p.columns[0].ref.field(), Reason: fmt.Sprintf("has %d tokens%s, so it "+
				"cannot stay whole in a row of %d. Use longer rows, or pass truncate=True to keep the start of such documents",
				n, []string{"", " with its eos"}[p.ending], p.packing.Length)}
		}
	}
	return nil
}

// Tokens returns how many tokens the documents have together, without any eos.
func (p *Packer) Tokens(documents *core.Chunk) int {
	from, to := p.tokensOf(&documents.Data).Span(0, documents.Len())
	return to - from
}

// Count returns how many tokens one of the documents has, with its eos.
func (p *Packer) Count(documents *core.Chunk, row int) int {
	if documents.Views != nil {
		return len(documents.Views.Lists[row])/p.columns[0].width() + p.ending
	}
	return lengthAt(p.tokensOf(&documents.Data), row) + p.ending
}

// Reach measures the piece of at most room tokens that follows the used ones of a document. It
// returns its length, how many documents end with it, and how much of the next one is then used.
// Where nothing in a row shows where documents meet, one piece runs on through all that fit.
func (p *Packer) Reach(documents *core.Chunk, row, used, room int) (n, ended, nextUsed int) {
	seamless := p.seamless && documents.Views == nil
	for {
		left := p.Count(documents, row+ended) - used
		if left > room-n {
			return room, ended, used + room - n
		}
		// A piece never begins in an empty document, since a row takes its key from its first one.
		if n, ended, used = n+left, ended+1, 0; !seamless || n == 0 || n == room || row+ended == documents.Len() {
			return n, ended, 0
		}
	}
}

// A Piece is a run of tokens within one row. Where the row has segments, it is one of them.
type Piece struct {
	Len     int
	tokens  mem.Buffer   // One short of Len if the eos follows.
	aligned []mem.Buffer // The same part of each further column.
}

func (p *Piece) part(place int) *mem.Buffer {
	if place == 0 {
		return &p.tokens
	}
	return &p.aligned[place-1]
}

// Cut returns n tokens from a document's first on. The piece must be released.
func (p *Packer) Cut(documents *core.Chunk, row, first, n int) Piece {
	if views := documents.Views; views != nil {
		width := p.columns[0].width()
		tokens := views.Lists[row][first*width:]
		return Piece{Len: n, tokens: views.Lease.Over(tokens[:min(n*width, len(tokens))])}
	}
	piece := Piece{Len: n, tokens: p.cutList(p.tokensOf(&documents.Data), row, first, n)}
	for place := 1; place < len(p.columns); place++ {
		piece.aligned = append(piece.aligned, p.cutList(&documents.Data.Children[place], row, first, n))
	}
	return piece
}

func (p *Packer) cutList(lists *column.Column, row, first, n int) mem.Buffer {
	from, to := lists.Span(row, row+1)
	end, items := from+first+n, &lists.Children[0]
	if p.ending > 0 {
		end = min(end, to)
	}
	width := items.Type.Kind.Width()
	return items.Data.Slice((from+first)*width, end*width)
}

// Release frees pieces.
func Release(pieces []Piece) {
	for i := range pieces {
		pieces[i].tokens.Release()
		for _, part := range pieces[i].aligned {
			part.Release()
		}
	}
}
