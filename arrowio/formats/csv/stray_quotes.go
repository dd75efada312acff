package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Many TSV files are written with no quoting. A value that happens to start with a quote then opens a
// quoted field, and a quote at the end of a later row closes it, so that the rows between become one.
// Such a record is refused if each of its lines is a whole row, unless the file's quoting is proven.

// A quotingProof searches one file, once, for a record that is right only with quoting.
type quotingProof struct {
	file storage.File

	mu            sync.Mutex
	known, proven bool
}

// mayHaveStrayQuotes reports whether records have to be checked.
func (o *Options) mayHaveStrayQuotes() bool { return o.Quote == `"` && !o.QuoteGiven }

// wholeRows returns how many lines a record has, if each has the table's width without quoting, or else 0.
func (l *layout) wholeRows(record []byte, newline byte) (rows int) {
	for line := range bytes.SplitSeq(bytes.TrimRight(record, "\r\n"), []byte{newline}) {
		switch width := bytes.Count(line, []byte{l.delimiter}) + 1; {
		case len(bytes.TrimSpace(line)) == 0:
		case width == len(l.names) || width == len(l.names)+l.spare:
			rows++
		default:
			return 0
		}
	}
	return rows
}

// unquotedRows returns where the record at i ends, and how many whole rows it would be without quoting.
// That is 0 if it proves the quoting, by its width or by a doubled quote, and 1 if it has no quotes or is bad anyway.
func (l *layout) unquotedRows(data []byte, i int, newline byte, scratch *[]byte) (next, rows int) {
	width, whole, quoted, doubled := 0, true, false, false
	next = l.record(data, i, scratch, func(place int, f field) {
		width, whole, quoted = place+1, whole && f.err == nil, quoted || f.quoted
		doubled = doubled || f.quoted && bytes.IndexByte(f.text, '"') >= 0
	})
	switch {
	case !whole || !quoted || width != len(l.names) && width != len(l.names)+l.spare:
		return next, 1
	case doubled:
		return next, 0
	}
	return next, l.wholeRows(data[i:next], newline)
}

// addStrayQuotes fails those of some parsed records that can be read in two ways. It is a second pass, so
// that pieces with a record on each line pay nothing.
func (p *parser) addStrayQuotes(failures []formats.Failure, start, end int) []formats.Failure {
	var stray []formats.Failure
	data, lines := p.piece.Data, lineCounter{piece: p.piece}
	for i, row := start, 0; i < end; {
		if blank := p.blankEnd(data, i); blank >= 0 && p.leavesOut(data[i:blank]) {
			i = nextRecord(data, blank)
			continue
		}
		next, rows := p.unquotedRows(data, i, p.piece.Newline, &p.scratch)
		if rows == 0 {
			return failures
		} else if rows > 1 {
			proven, err := p.provesQuoting()
			if proven {
				return failures
			}
			stray = append(stray, formats.Failure{Row: row, Err: cmp.Or(err, strayQuote(lines.at(i), rows))})
		}
		i, row = next, row+1
	}
	all := append(stray, failures...)
	slices.SortStableFunc(all, func(a, b formats.Failure) int { return a.Row - b.Row })
	return slices.CompactFunc(all, func(a, b formats.Failure) bool { return a.Row == b.Row })
}

func strayQuote(line int64, rows int) error {
	return fmt.Errorf(`on line %d, a quoted field runs over %d lines, each of which is also a whole row. Pass quote=None if `+
		`quotes are ordinary characters in this file, or quote='"' if those lines are one row`, line, rows)
}

func (d *dataset) searchForQuoting(ctx context.Context, a *mem.Account, proof *quotingProof) (bool, error) {
	proof.mu.Lock()
	defer proof.mu.Unlock()
	if proof.known {
		return proof.proven, nil
	}
	in, err := d.OpenFile(ctx, a, proof.file)
	if err != nil {
		return false, err
	}
	defer in.Close()
	l, err := d.readLayout(in, d.first)
	for streak := 0; err == nil && !proof.proven; {
		piece, ended := in.Next()
		if err = ended; err == nil {
			proof.proven = l.showsQuoting(piece.Data, piece.Newline, &streak)
			piece.Release()
		}
	}
	// The scan itself reports damage, when it gets there.
	if storage.IsOutage(err) || errors.As(err, new(mem.OverLimit)) || ctx.Err() != nil {
		return false, err
	}
	proof.known = true
	return proof.proven, nil
}

// minDeliberateStreak is more records of several lines, one after another, than stray quotes would ever pair up to make.
const minDeliberateStreak = 16

// showsQuoting reports whether some record proves the quoting, or ends a long enough streak of records of several lines.
func (l *layout) showsQuoting(data []byte, newline byte, streak *int) bool {
	var scratch []byte
	for i := 0; i < len(data); {
		next, rows := l.unquotedRows(data, i, newline, &scratch)
		if *streak++; rows == 1 {
			*streak = 0
		} else if rows == 0 || *streak == minDeliberateStreak {
			return true
		}
		i = next
	}
	return false
}
