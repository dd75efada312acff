package text

import (
	"bytes"
	"context"
	"hash/crc32"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// RecordLimit implements formats.RandomAccess.
func (o Options) RecordLimit() storage.Limit { return o.MaxRecordBytes }

// RecordCheck is the Check of a record of text: the checksum of its first line. Blank lines may follow a
// record, and lie in the next piece.
func RecordCheck(record []byte) uint32 {
	if end := bytes.IndexByte(record, '\n'); end >= 0 {
		record = record[:end+1]
	}
	return crc32.Checksum(record, castagnoli)
}

// EnclosedRecordCheck is the Check of a record of an input with a Trailer, where nothing lies between two records.
func EnclosedRecordCheck(record []byte) uint32 { return crc32.Checksum(record, castagnoli) }

// CheckRecord implements formats.RandomAccess.
func (Lines) CheckRecord(record []byte) uint32 { return RecordCheck(record) }

// DecodeRecords implements formats.RandomAccess.
func (Lines) DecodeRecords(_ context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	p := PieceOf(a, records, 0, len(records.Ends))
	defer p.Release()
	decodeLines(p, out)
}

// PieceOf makes a piece of records first to end, which are UTF-8. Its line numbers mean nothing.
func PieceOf(a *mem.Account, records *formats.Records, first, end int) *Piece {
	p := &Piece{Data: records.Data.Bytes[records.Start(first):records.Start(end)], Line: 1, Newline: '\n', Account: a}
	if records.Spare && end == len(records.Ends) {
		p.buffer = records.Data.Retain()
	} else {
		p.buffer = a.Alloc(len(p.Data) + 1 + Padding)
		p.Data = append(p.buffer.Bytes[:0], p.Data...)
	}
	if !bytes.HasSuffix(p.Data, []byte("\n")) {
		p.Data = append(p.Data, '\n')
	}
	clear(p.Data[len(p.Data):][:Padding])
	p.Lines = bytes.Count(p.Data, []byte("\n"))
	return p
}

// A Splitter calls visit with the bounds of each record of a piece, and its line. alone is false for
// one that only a scan of its file can judge.
type Splitter func(p *Piece, visit func(start, end int, line int64, alone bool)) error

func splitLines(p *Piece, visit func(start, end int, line int64, alone bool)) error {
	for start, line := 0, p.Line; start < len(p.Data); line++ {
		end := start + bytes.IndexByte(p.Data[start:], '\n') + 1
		visit(start, end, line, true)
		start = end
	}
	return nil
}

// Locate implements formats.Locator.
func (s *scanner) Locate() error {
	if !s.plain || s.decoded != nil || s.Newline != '\n' {
		return formats.ErrCannotSeek
	}
	return nil
}

// Spans implements formats.LocatedBlock.
func (b block) Spans(visit func(formats.Span)) error {
	check := RecordCheck
	if b.of.Trailer != nil {
		check = EnclosedRecordCheck
	}
	return b.of.split(b.Piece, func(start, end int, line int64, alone bool) {
		offset := b.offset + int64(start)
		span := formats.Span{Offset: b.of.markBytes + offset, From: [2]int64{offset, line}, Check: check(b.Data[start:end])}
		if span.End = span.Offset + int64(end-start); !alone {
			span.Check = ^span.Check
		}
		visit(span)
	})
}
