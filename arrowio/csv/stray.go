package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"headrace/arrowio/mem"
	"headrace/arrowio/store"
)

// Many TSV files are written with no quoting. A value that happens to start with a quote then opens a
// quoted field, and a quote at the end of a later row closes it, so that the rows between become one.
// Such a record is refused if each of its lines is a whole row, unless the file's quoting is proven.

// A quotingProof searches one file, once, for a record that is right only with quoting.
type quotingProof struct {
	file store.File

	mu            sync.Mutex
	known, proven bool
}

// mayHaveStrayQuotes reports whether records have to be checked. With one column and no tab, no width tells
// a row from a line of text.
func (o *Options) mayHaveStrayQuotes(l *layout) bool {
	return o.Quote == `"` && !o.QuoteGiven && (len(l.names) > 1 || l.delimiter == '\t')
}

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

// checkQuotes returns an error if a record of several lines can be read in two ways.
func (p *parser) checkQuotes(record []byte) error {
	rows := p.wholeRows(record, p.piece.Newline)
	if rows < 2 {
		return nil
	}
	if proven, err := p.provesQuoting(); proven || err != nil {
		return err
	}
	return fmt.Errorf(`a quoted field runs over %d lines, each of which is also a whole row. Pass quote=None if quotes are `+
		`ordinary characters in this file, or quote='"' if those lines are one row`, rows)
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
	if store.Outage(err) || errors.As(err, new(mem.OverLimit)) || ctx.Err() != nil {
		return false, err
	}
	proof.known = true
	return proof.proven, nil
}

// deliberate is more records of several lines, one after another, than stray quotes would ever pair up to make.
const deliberate = 16

// showsQuoting reports whether some record is well-formed with quoting and has the wrong width without,
// or ends a deliberate streak of them.
func (l *layout) showsQuoting(data []byte, newline byte, streak *int) bool {
	var scratch []byte
	for i := 0; i < len(data); {
		width, whole, quoted := 0, true, false
		next := l.record(data, i, &scratch, func(place int, f field) {
			width, whole, quoted = place+1, whole && f.err == nil, quoted || f.quoted
		})
		rows := 1
		if whole && quoted && (width == len(l.names) || width == len(l.names)+l.spare) {
			rows = l.wholeRows(data[i:next], newline)
		}
		if *streak++; rows == 1 {
			*streak = 0
		} else if rows == 0 || *streak == deliberate {
			return true
		}
		i = next
	}
	return false
}
