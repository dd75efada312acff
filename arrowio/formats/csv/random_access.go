package csv

import (
	"bytes"
	"context"
	"fmt"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A table is a layout with the place in the element of each of its columns. Files that are alike share one.
type table struct {
	*layout
	targets []int // -1 for a column that columns= leaves out.
	absent  []int // The element's columns that the file lacks, which are null.
}

// CheckRecord implements formats.RandomAccess.
func (*dataset) CheckRecord(record []byte) uint32 { return text.RecordCheck(record) }

// DecodeRecords implements formats.RandomAccess. Neighbours from files of one layout are parsed together.
func (d *dataset) DecodeRecords(ctx context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	tables := make([]*table, len(records.Files))
	for i, file := range records.Files {
		tables[i] = d.tableOf(ctx, a, file)
	}
	for first, end := 0, 0; first < len(tables); first = end {
		t := tables[first]
		if end = first + 1; t == nil {
			out.Fail(formats.ErrNeedsScan)
			continue
		}
		for end < len(tables) && tables[end] == t {
			end++
		}
		piece := text.PieceOf(a, records, first, end)
		d.decode(piece, t, nil, out)
		piece.Release()
	}
}

// tableOf reads a file's head once. It returns nil if that fails, and a scan then tells why.
func (d *dataset) tableOf(ctx context.Context, a *mem.Account, file *storage.File) *table {
	if known, ok := d.tables.Load(file); ok {
		return known.(*table)
	}
	in, err := d.OpenFile(ctx, a, *file)
	if err != nil {
		return nil
	}
	defer in.Close()
	t, err := d.readTable(in)
	if err != nil {
		return nil
	}
	alike, _ := d.tables.LoadOrStore(fmt.Sprintf("%q %q %d %t", t.delimiter, t.names, t.spare, t.spaced), t)
	d.tables.Store(file, alike)
	return alike.(*table)
}

// splitter returns the text.Splitter of one file. A record cannot be judged alone if it would run into the
// next that is read, or if it is a row only where the file's quoting is proven.
func (d *dataset) splitter(l *layout, provesQuoting func() (bool, error)) text.Splitter {
	return func(p *text.Piece, visit func(start, end int, line int64, alone bool)) (err error) {
		var scratch []byte
		data, lines := p.Data, lineCounter{piece: p}
		for i := 0; i < len(data) && err == nil; {
			if end := l.blankEnd(data, i); end >= 0 && d.skipsBlank(l, data[i:end]) {
				i = nextRecord(data, end)
				continue
			}
			alone := true
			next := l.record(data, i, &scratch, func(_ int, f field) { alone = alone && f.err != errUnclosed })
			if alone = alone && data[next-1] == '\n'; alone && d.Quote == `"` && bytes.IndexByte(data[i:next-1], '\n') >= 0 {
				if _, rows := l.unquotedRows(data, i, p.Newline, &scratch); rows > 1 {
					alone, err = provesQuoting()
				}
			}
			visit(i, next, lines.at(i), alone)
			i = next
		}
		return err
	}
}
