package tfrecord

import (
	"context"
	"encoding/binary"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// RecordLimit implements formats.RandomAccess.
func (d *dataset) RecordLimit() storage.Limit { return d.limit }

// CheckRecord implements formats.RandomAccess. It goes by the record's own checksums, so damage to the data
// still fails that record alone.
func (*dataset) CheckRecord(record []byte) uint32 {
	size := len(record) - headerSize - footerSize
	if size < 0 || !validHeader(record) || binary.LittleEndian.Uint64(record) != uint64(size) {
		return 0
	}
	return checkOf(record)
}

// checkOf is never 0.
func checkOf(record []byte) uint32 {
	return (binary.LittleEndian.Uint32(record[8:]) + binary.LittleEndian.Uint32(record[len(record)-footerSize:])) | 1
}

// DecodeRecords implements formats.RandomAccess.
func (d *dataset) DecodeRecords(_ context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	b := block{dataset: d, account: a, rows: len(records.Ends), data: records.Data}
	b.Decode(out)
}

// Locate implements formats.Locator.
func (s *scanner) Locate() error {
	if !s.plain {
		return formats.ErrCannotSeek
	}
	return nil
}

// Spans implements formats.LocatedBlock.
func (b *block) Spans(visit func(formats.Span)) error {
	rest, offset := b.data.Bytes, b.start
	for range b.rows {
		size := headerSize + int64(min(binary.LittleEndian.Uint64(rest), 1<<60)) + footerSize
		span := formats.Span{Offset: offset, End: offset + size, From: [2]int64{offset}, Check: 1}
		if b.tooLarge == nil {
			span.Check, rest = checkOf(rest[:size]), rest[size:]
		}
		visit(span)
		offset += size
	}
	return nil
}
