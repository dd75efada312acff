package jsonl

import (
	"context"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
)

// CheckRecord implements formats.RandomAccess.
func (*dataset) CheckRecord(record []byte) uint32 { return text.RecordCheck(record) }

// DecodeRecords implements formats.RandomAccess.
func (d *dataset) DecodeRecords(_ context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	piece := text.PieceOf(a, records, 0, len(records.Ends))
	defer piece.Release()
	d.decode(piece, out)
}

// splitRecords is a text.Splitter.
func splitRecords(p *text.Piece, visit func(start, end int, line int64, alone bool)) error {
	var l lexer
	l.eachLine(p, func(line int64, _ int) { visit(l.start, l.end+1, line, true) })
	return nil
}
