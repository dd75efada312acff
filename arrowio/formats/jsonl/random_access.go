package jsonl

import (
	"context"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
)

// CheckRecord implements formats.RandomAccess.
func (d *dataset) CheckRecord(record []byte) uint32 {
	if d.inArrays {
		return text.EnclosedRecordCheck(record)
	}
	return text.RecordCheck(record)
}

// DecodeRecords implements formats.RandomAccess.
func (d *dataset) DecodeRecords(_ context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	piece := text.PieceOf(a, records, 0, len(records.Ends))
	defer piece.Release()
	for i := 0; i < len(records.Ends) && d.inArrays; i++ {
		piece.Data[records.Ends[i]-1] = ',' // The last item of each file has the closing bracket there.
	}
	d.decode(piece, out)
}

// splitRecords is a text.Splitter.
func (d *dataset) splitRecords(p *text.Piece, visit func(start, end int, line int64, alone bool)) error {
	l := d.newLexer()
	l.eachRecord(p, func(int64, int) { visit(l.start, l.end+1, l.startLine, true) })
	return nil
}
