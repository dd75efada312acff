package csv

import (
	"bytes"
	"encoding/json"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// maxValues bounds one delivery of rows, since empty fields make a row far larger than its line.
const maxValues = 1 << 19

// A fastPath is the quick way to read a column's usual values.
type fastPath uint8

const (
	noFastPath fastPath = iota
	asInteger
	asFloat64
	asFloat32
	asText
	unwanted
)

// A slot is one field of a file's records.
type slot struct {
	*textvalue.Builder // Nil if columns= leaves it out.
	fastPath           fastPath
	ending             ending
}

// A parser reads records straight into columns.
type parser struct {
	*dataset
	builders []textvalue.Builder // In the order of the record's type.
	scratch  []byte
	marks    []uint32

	*layout
	slots  []slot
	absent []int
	piece  *text.Piece
	valid  bool // All of the piece is valid in its encoding.

	provesQuoting func() (bool, error) // Nil if quotes are never in doubt.
}

func (p *parser) prepare(piece *text.Piece, t *table) {
	p.layout, p.absent, p.piece, p.valid, p.slots = t.layout, t.absent, piece, piece.Valid(piece.Data), p.slots[:0]
	for _, target := range t.targets {
		s := slot{fastPath: unwanted, ending: endsField}
		if target >= 0 {
			s.Builder = &p.builders[target]
			s.fastPath = p.fastPathOf(s.Builder)
		}
		p.slots = append(p.slots, s)
	}
	p.slots[len(p.slots)-1].ending = endsRecord
}

func (p *parser) fastPathOf(b *textvalue.Builder) fastPath {
	switch {
	case b.Kind.Integer():
		return asInteger
	case b.Kind == column.Float64 && b.Point != p.delimiter:
		return asFloat64
	case b.Kind == column.Float32 && b.Point != p.delimiter:
		return asFloat32
	case b.Kind >= column.String && p.valid && !p.spaced && !b.Type.JSON:
		return asText
	}
	return noFastPath
}

func (p *parser) decode(out formats.Sink) {
	data, rows := p.piece.Data, 0
	var failures []formats.Failure
	var start, blanks int // Of the records that are not yet delivered.
	deliver := func(end int) {
		if p.provesQuoting != nil && (start > 0 || end < len(data) || rows+blanks != p.piece.Lines) {
			failures = p.addStrayQuotes(failures, start, end)
		}
		c := column.Column{Type: p.element, Len: rows, Children: make([]column.Column, len(p.builders))}
		for i := range p.builders {
			c.Children[i] = p.builders[i].Finish(p.piece.Account)
		}
		for _, i := range p.absent {
			c.Children[i].Release()
			c.Children[i] = column.Nulls(p.piece.Account, p.element.Fields[i].Type, rows)
		}
		formats.Deliver(out, c, failures)
		rows, failures, start = 0, nil, end
	}
	lines, maxRows := lineCounter{piece: p.piece}, max(1, maxValues/len(p.builders))
	linesLeft := p.piece.Lines // At most.
	p.reserve(min(linesLeft, maxRows))
	for i, nextGrid := 0, 0; i < len(data); {
		if rows == maxRows {
			deliver(i)
			linesLeft -= maxRows
			p.reserve(min(linesLeft, maxRows))
		}
		if i >= nextGrid {
			g := p.gridAt(data[i:], maxRows-rows)
			if g.rows > 0 && p.addGrid(g) {
				if i, rows = i+g.end(), rows+g.rows; g.rows < 4 {
					nextGrid = i + gridBytes
				}
				continue
			}
			p.truncate(rows)
			nextGrid = i + 2*gridBytes
		}
		if end := p.blankEnd(data, i); end >= 0 && p.leavesOut(data[i:end]) {
			i, blanks = nextRecord(data, end), blanks+1
			continue
		}
		next, err := p.row(data, i)
		if err != nil {
			next, err = p.diagnose(data, i, err)
		}
		if p.isHeader(data[i:next]) {
			err = errSecondHeader
		}
		if err != nil {
			failures = append(failures, formats.Failure{Row: rows, Err: fmt.Errorf("on line %d, %w", lines.at(i), err)})
			p.truncate(rows)
			for k := range p.builders {
				p.builders[k].AddNull()
			}
		}
		i, rows = next, rows+1
	}
	deliver(len(data))
	p.piece, p.provesQuoting = nil, nil
}

// leavesOut reports whether a record of nothing but delimiters and blanks is no row.
func (p *parser) leavesOut(blank []byte) bool { return p.skipsBlank(p.layout, blank) }

func (d *dataset) skipsBlank(l *layout, blank []byte) bool {
	return !d.keepEmptyRows() || len(l.names) > 1 && bytes.IndexByte(blank, l.delimiter) < 0
}

func (p *parser) reserve(rows int) {
	for k := range p.builders {
		p.builders[k].Reserve(p.piece.Account, max(rows, 1))
	}
}

func (p *parser) truncate(rows int) {
	for k := range p.builders {
		p.builders[k].Truncate(rows)
	}
}

// A lineCounter gives the line numbers of places in a piece that only move on.
type lineCounter struct {
	piece         *text.Piece
	place, passed int
}

func (c *lineCounter) at(place int) int64 {
	c.place, c.passed = place, c.passed+bytes.Count(c.piece.Data[c.place:place], []byte{c.piece.Newline})
	return c.piece.Line + int64(c.passed)
}

// row appends the record at i, and returns where the next one starts. A number is parsed where it
// lies, which also finds its end, so that the usual field is passed over once.
func (p *parser) row(data []byte, i int) (int, error) {
	d, numericNulls := p.dialect, p.nulls.numeric
	for place := range p.slots {
		s := &p.slots[place]
		var word uint64
		end := 0
		switch s.fastPath {
		case asInteger:
			var value int64
			if value, end = textvalue.Integer(data, i); !s.Holds(value) {
				end = 0
			}
			word = uint64(value)
		case asFloat64:
			word, end = textvalue.Float(data, i, s.Point)
		case asFloat32:
			var ok bool
			word, end = textvalue.Float(data, i, s.Point)
			if word, ok = textvalue.Narrow(word); !ok {
				end = 0
			}
		case asText, unwanted:
			if c := data[i]; c == d.quote || c == ' ' {
				break
			}
			if end := d.fieldEnd(data, i); d.ends[data[end]] == s.ending {
				if s.fastPath == asText {
					p.addText(s.Builder, data[i:end], false)
				}
				i = end + 1
				continue
			}
		}
		if end != 0 && d.ends[data[end]] == s.ending && (!numericNulls || !p.nulls.has(data[i:end])) {
			s.Add(word)
			i = end + 1
			continue
		}
		var err error
		if i, err = p.addSlow(data, i, place); err != nil {
			return 0, err
		}
	}
	return nextRecord(data, i-1), nil
}

func (p *parser) addText(b *textvalue.Builder, value []byte, quoted bool) {
	if len(value) == 0 && p.nulls.empty && !quoted || p.nulls.given && p.nulls.has(value) {
		b.AddNull()
	} else {
		b.AddText(value)
	}
}

// addSlow appends the field at i in any spelling, and returns the place after its delimiter.
func (p *parser) addSlow(data []byte, i, place int) (int, error) {
	s := &p.slots[place]
	f := p.field(data, i, &p.scratch)
	if f.err != nil {
		return 0, f.err
	}
	if s.Builder != nil {
		if err := p.add(s, f, p.names[place]); err != nil {
			return 0, fmt.Errorf("column %q %w", p.names[place], err)
		}
	}
	if p.ends[data[f.end]] == s.ending {
		return f.end + 1, nil
	}
	for spare := 0; s.ending == endsRecord && spare < p.spare && data[f.end] == p.delimiter; spare++ {
		if f = p.field(data, f.end+1, &p.scratch); f.err != nil || len(trim(f.text)) > 0 {
			break
		} else if spare == p.spare-1 && data[f.end] != p.delimiter {
			return f.end + 1, nil
		}
	}
	return 0, errWidth
}

func (p *parser) add(s *slot, f field, name string) error {
	if s.Kind >= column.String {
		if p.spaced && !f.quoted {
			f.text = trim(f.text)
		}
		if s.Kind == column.String && !p.valid && !p.piece.Valid(f.text) {
			return p.piece.Invalid(f.text)
		}
		if s.Type.JSON && !json.Valid(f.text) {
			if len(f.text) > 0 && !p.nulls.has(f.text) {
				return fmt.Errorf(`holds %s, which is not JSON. Pass dtypes={%q: "string"} to keep the text`, text.Quote(f.text), name)
			}
			s.AddNull()
			return nil
		}
		p.addText(s.Builder, f.text, f.quoted)
		return nil
	}
	switch value := trim(f.text); {
	case len(value) == 0 || p.nulls.has(value):
		s.AddNull()
	case !s.Parse(value):
		if !p.valid && !p.piece.Valid(value) {
			return p.piece.Invalid(value)
		}
		return typeMismatch(name, s.Builder, value)
	}
	return nil
}
