package csv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Assumptions implements formats.Observer. Files without a header take their layout from the first.
func (d *dataset) Assumptions() string {
	if d.first.header {
		return "form 1, with a header"
	}
	return fmt.Sprintf("form 1, %d columns set apart by %q", len(d.first.names), d.first.delimiter)
}

// Observe implements formats.Observer.
func (d *dataset) Observe(ctx context.Context, a *mem.Account, file storage.File, threads int) (json.RawMessage, error) {
	in, err := d.OpenForTypes(ctx, a, file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	l, err := d.readLayout(in, d.first)
	if errors.Is(err, io.EOF) {
		return json.RawMessage("[]"), nil
	} else if err != nil {
		return nil, err
	}
	whole := newStats(l.names)
	err = text.ObserveAll(in, threads, func(p *text.Piece) []*columnStats {
		stats := newStats(l.names)
		d.observePiece(p, l, stats, "", new(example))
		return stats
	}, func(stats []*columnStats) {
		for i, s := range stats {
			whole[i].merge(s.stored(), "")
		}
	})
	stored := make([]storedStats, len(whole))
	for i, s := range whole {
		stored[i] = s.stored()
	}
	found, _ := json.Marshal(stored) // It has only text and integers.
	return found, err
}

func newStats(names []string) []*columnStats {
	all, stats := make([]columnStats, len(names)), make([]*columnStats, len(names))
	for i, name := range names {
		all[i].name, stats[i] = name, &all[i]
	}
	return stats
}

// observePiece observes the well-formed records of a piece, and reports whether it has any record.
// It notes in empty a row among them that is left out, and that some writers mean as nulls.
func (d *dataset) observePiece(p *text.Piece, l *layout, stats []*columnStats, path string, empty *example) (found bool) {
	grids := parser{layout: l, slots: make([]slot, len(stats))}
	var scratch, unquoted []byte
	var row []field
	var blank example
	at, lines := example{path: path}, lineCounter{piece: p}
	for i, nextGrid := 0, 0; i < len(p.Data); {
		at.line = lines.at(i)
		if end := l.blankEnd(p.Data, i); end >= 0 {
			if len(stats) == 1 || p.Data[i] == l.delimiter {
				blank.note(&at, nil)
			}
			i = nextRecord(p.Data, end)
			continue
		}
		if found = true; empty.line == 0 {
			*empty = blank
		}
		if i >= nextGrid {
			g := grids.gridAt(p.Data[i:], math.MaxInt)
			if g.rows < 4 {
				nextGrid = i + gridBytes
			} else {
				d.observeGrid(g, stats, at)
				i += g.end()
				continue
			}
		}
		width, whole := 0, true
		row, unquoted = row[:0], unquoted[:0]
		next := l.record(p.Data, i, &scratch, func(place int, f field) {
			if width, whole = place+1, whole && f.err == nil; f.quoted && len(scratch) > 0 {
				unquoted = append(unquoted, f.text...) // The next field overwrites the scratch.
				f.text = unquoted[len(unquoted)-len(f.text):]
			}
			if place < len(stats) {
				row = append(row, f)
			}
		})
		if whole && (width == len(stats) || width == len(stats)+l.spare) && !l.isHeader(p.Data[i:next]) {
			for place, f := range row {
				stats[place].observe(f, &d.nulls, &at)
			}
		}
		i = next
	}
	return found
}

// isShortInteger reports whether a value of a piece is up to eight digits, with no leading zero.
func isShortInteger(value []byte) bool {
	word, last := textvalue.Word(value, 0)^'0'*textvalue.Ones, uint(len(value)-1)
	others := (word + 0x76*textvalue.Ones | word) & (0x80 * textvalue.Ones)
	return last < 8 && others<<((56-8*last)&63) == 0 && uint(byte(word)) >= min(last, 1)
}

// observeGrid observes a grid whose first line is that of at.
func (d *dataset) observeGrid(g grid, stats []*columnStats, at example) {
	first := at.line
	for place, s := range stats {
		gap := 1
		if place == g.width-1 {
			gap += g.cr
		}
		quick, short := s.values > 0 && !d.nulls.numeric, 0
		for row, k := 0, place; row < g.rows; row, k = row+1, k+g.width {
			value := g.data[g.starts[k] : int(g.starts[k+1])-gap]
			switch {
			case quick && isShortInteger(value):
				short++
			case quick && len(value) > 0 && s.observeUsualNumber(value):
				s.values++
			default:
				at.line = first + int64(row)
				s.observe(field{text: value}, &d.nulls, &at)
				quick = s.values > 0 && !d.nulls.numeric
			}
		}
		s.values, s.asNumbers[0].numbers, s.asNumbers[1].numbers = s.values+short, s.asNumbers[0].numbers+short, s.asNumbers[1].numbers+short
	}
}
