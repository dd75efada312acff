package csv

// #cgo CFLAGS: -O3 -g0
// #cgo noescape csv_marks
// #cgo nocallback csv_marks
// #include "marks.h"
import "C"

import (
	"bytes"

	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
)

// gridBytes keeps a grid's text and marks in the first-level cache while its columns are read.
const gridBytes = 16 << 10

// A grid is a run of plain records: none is blank, has a quote, has the wrong width or repeats the header.
//
// Row by row, each field must wait for the end of the one before. In a grid the ends are all found
// first, with vector instructions, and then each column is one loop of independent, similar values.
type grid struct {
	data        []byte
	starts      []uint32 // Of each field, and of what follows the last.
	rows, width int
	cr          int // 1 if the records end with CRLF.
}

// gridAt returns the grid that data starts with, which has no rows if it would not pay.
func (p *parser) gridAt(data []byte, maxRows int) grid {
	g := grid{data: data, width: len(p.slots)}
	plain := data[:min(len(data), max(gridBytes, 128*g.width))]
	if quote := bytes.IndexByte(plain, p.quote); quote >= 0 && p.quoting {
		plain = plain[:quote]
	}
	if plain = plain[:text.LastLineEnd(plain, '\n')]; len(plain) < 2 {
		return g
	}
	if len(p.marks) < len(plain)+2 {
		p.marks = make([]uint32, 2*len(plain)+2)
	}
	count := int(C.csv_marks((*C.uint8_t)(&plain[0]), C.size_t(len(plain)), C.uint8_t(p.delimiter), (*C.uint32_t)(&p.marks[1])))
	if g.starts = p.marks[:1+count]; plain[len(plain)-2] == '\r' {
		g.cr = 1
	}
	for start := 0; g.rows < min(count/g.width, maxRows); g.rows++ {
		end := int(g.starts[(g.rows+1)*g.width])
		if plain[end-1] != '\n' || p.blankEnd(data, start) >= 0 || g.cr == 1 && plain[end-2] != '\r' || p.isHeader(plain[start:end]) {
			break
		}
		start = end
	}
	if plain = plain[:g.end()]; bytes.Count(plain, []byte{'\n'}) != g.rows || bytes.Count(plain, []byte{'\r'}) != g.cr*g.rows {
		g.rows = 0
	}
	return g
}

func (g *grid) end() int { return int(g.starts[g.rows*g.width]) }

// addGrid appends a grid's rows, or some of their values if one does not fit.
func (p *parser) addGrid(g grid) bool {
	for place := range p.slots {
		s, gap := &p.slots[place], 1
		if s.Builder == nil {
			continue
		} else if s.ending == endsRecord {
			gap += g.cr
		}
		for starts := g.starts[place : g.rows*g.width+1]; len(starts) > 1; {
			at := p.addFast(s, g.data, starts, g.width, gap)
			if at+1 >= len(starts) {
				break
			}
			if p.add(s, field{text: g.data[starts[at] : int(starts[at+1])-gap]}, p.names[place]) != nil {
				return false
			}
			starts = starts[min(at+g.width, len(starts)):]
		}
	}
	return true
}

// addFast appends a column's values up to the first that is unusual, and returns its place in starts.
func (p *parser) addFast(s *slot, data []byte, starts []uint32, stride, gap int) (at int) {
	switch {
	case s.fastPath == asText:
		for ; at+1 < len(starts); at += stride {
			p.addText(s.Builder, data[starts[at]:int(starts[at+1])-gap], false)
		}
	case p.nulls.numeric:
	case s.fastPath == asInteger:
		at = s.AddIntegers(data, starts, stride, gap)
	case s.fastPath == asFloat64 || s.fastPath == asFloat32:
		for ; at+1 < len(starts); at += stride {
			word, end := textvalue.Float(data, int(starts[at]), s.Point)
			ok := true
			if s.fastPath == asFloat32 {
				word, ok = textvalue.Narrow(word)
			}
			if !ok || end == 0 || end != int(starts[at+1])-gap {
				break
			}
			s.Add(word)
		}
	}
	return at
}
