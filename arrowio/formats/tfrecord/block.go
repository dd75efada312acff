package tfrecord

import (
	"encoding/binary"
	"errors"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
)

// maxFixedBytes bounds the columns of fixed shape that are allocated at once. Defaults and small
// integers make a row far larger than its record.
const maxFixedBytes = 4 << 20

var errChecksum = errors.New("the record's data fails its checksum. Copy or download the file again")

type block struct {
	*dataset
	account  *mem.Account
	start    int64
	rows     int
	data     mem.Buffer // Whole records, whose lengths have been checked.
	tooLarge error      // Why the block's one record is not read, if it is not.
}

func (b *block) Start() formats.Checkpoint { return formats.Checkpoint{b.start} }

func (b *block) Records() int { return b.rows }

func (b *block) Release() {
	b.data.Release()
	b.data = mem.Buffer{}
}

// nextRecord splits off the first record's data.
func nextRecord(framed []byte) (data, rest []byte, err error) {
	end := headerSize + binary.LittleEndian.Uint64(framed)
	if data = framed[headerSize:end]; maskedCRC(data) != binary.LittleEndian.Uint32(framed[end:]) {
		err = errChecksum
	}
	return data, framed[end+footerSize:], err
}

func (b *block) Decode(out formats.Sink) {
	if b.tooLarge != nil {
		out.Fail(b.tooLarge)
		return
	}
	if b.fields == nil {
		b.decodeRaw(out)
		return
	}
	rowBytes := 1
	for _, f := range b.fields {
		rowBytes += 8 * max(1, f.count)
	}
	rest := b.data.Bytes
	for left := b.rows; left > 0; {
		rows := min(left, max(1, maxFixedBytes/rowBytes))
		p := newParser(b.dataset, b.account, rows)
		var failures []formats.Failure
		for row := range rows {
			var example []byte
			var err error
			if example, rest, err = nextRecord(rest); err == nil {
				err = p.parse(example, row)
			}
			if err != nil {
				p.abandon(row)
				failures = append(failures, formats.Failure{Row: row, Err: err})
			}
		}
		formats.Deliver(out, p.finish(rows), failures)
		left -= rows
	}
}

func (b *block) decodeRaw(out formats.Sink) {
	var failures []formats.Failure
	records, rest := make([][]byte, b.rows), b.data.Bytes
	for row := range records {
		var err error
		if records[row], rest, err = nextRecord(rest); err != nil {
			failures = append(failures, formats.Failure{Row: row, Err: err})
		}
	}
	formats.Deliver(out, column.Column{
		Type: b.record, Len: b.rows, Children: []column.Column{column.FromStrings(b.account, column.Bytes, records)},
	}, failures)
}
