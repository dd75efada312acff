package webdataset

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// maxLabel is the most bytes that a cls member may have, with its white space.
const maxLabel = 256

var byteOrderMark = []byte("\xef\xbb\xbf")

type place uint8

const (
	missing place = iota
	inStaged
	inFile
)

// A memberRef says where one sample's member for one column is.
type memberRef struct {
	place        place
	rank         uint8 // Of its extension, among the column's.
	offset, size int64
}

type block struct {
	*dataset
	shard        *shard
	start        int64
	countedBytes int64
	keys         []byte
	keyEnds      []int64
	members      []memberRef // For each sample, one for each extension.
	staged       mem.Buffer  // The members that scanning had to read anyway.
	failures     []formats.Failure

	spans     []formats.Span // Only if the scanner is locating.
	manyLinks bool
}

func (b *block) Start() formats.Checkpoint { return formats.Checkpoint{b.start} }

func (b *block) Records() int { return len(b.keyEnds) }

func (b *block) Release() {
	b.staged.Release()
	b.staged = mem.Buffer{}
}

func (b *block) Decode(out formats.Sink) {
	if err := formats.ClaimerOf(out).Claim(b.size()); err != nil {
		out.Fail(err)
		return
	}
	rows := column.Column{Type: b.record, Len: len(b.keyEnds), Children: make([]column.Column, len(b.record.Fields))}
	slot := 0
	for i, field := range b.record.Fields {
		switch {
		case b.isKey[i]:
			rows.Children[i] = b.decodeKeys()
			continue
		case b.encodings[slot] != 0:
			rows.Children[i] = b.decodeWritten(slot, field.Type)
			slot++
			continue
		case field.Type.Kind == column.Int64:
			rows.Children[i] = b.decodeLabels(slot)
		default:
			rows.Children[i] = b.decodeBytes(slot, field.Type)
		}
		rows.Children[i].Valid = b.validity(slot)
		slot++
	}
	slices.SortStableFunc(b.failures, func(x, y formats.Failure) int { return x.Row - y.Row })
	formats.Deliver(out, rows, slices.CompactFunc(b.failures, func(x, y formats.Failure) bool { return x.Row == y.Row }))
}

func (b *block) size() (bytes int) {
	for _, c := range b.members {
		bytes += int(c.size)
	}
	return bytes + len(b.keyEnds)*b.tensorBytes
}

func (b *block) memberRef(row, slot int) memberRef { return b.members[row*len(b.extensions)+slot] }

func (b *block) fail(row int, err error) {
	b.failures = append(b.failures, formats.Failure{Row: row, Err: err})
}

// read puts a member's data at the start of into, and returns that part.
func (b *block) read(c memberRef, into []byte) (_ []byte, err error) {
	switch into = into[:c.size]; c.place {
	case inStaged:
		copy(into, b.staged.Bytes[c.offset:])
	case inFile:
		_, err = b.shard.file.ReadAt(into, c.offset)
	}
	return into, err
}

func (b *block) validity(slot int) (valid mem.Buffer) {
	for row := range b.keyEnds {
		if b.memberRef(row, slot).place != missing {
			continue
		}
		if !valid.Present() {
			valid = mem.Copy(b.shard.account, bytes.Repeat([]byte{1}, len(b.keyEnds)))
		}
		valid.Bytes[row] = 0
	}
	return valid
}

func (b *block) decodeKeys() column.Column {
	keys, start := make([][]byte, len(b.keyEnds)), int64(0)
	for row, end := range b.keyEnds {
		if keys[row], start = b.keys[start:end], end; !utf8.Valid(keys[row]) {
			keys[row] = bytes.ToValidUTF8(keys[row], []byte("\uFFFD"))
		}
	}
	return column.FromStrings(b.shard.account, column.String, keys)
}

func (b *block) decodeLabels(slot int) column.Column {
	out := column.Make(b.shard.account, column.Scalar(column.Int64), len(b.keyEnds))
	labels, scratch := mem.View[int64](out.Data), make([]byte, maxLabel)
	clear(labels)
	for row := range labels {
		c := b.memberRef(row, slot)
		if c.place == missing {
			continue
		}
		text, err := b.read(memberRef{place: c.place, offset: c.offset, size: min(c.size, maxLabel)}, scratch)
		if err != nil {
			b.fail(row, err)
			continue
		}
		digits := bytes.TrimSpace(bytes.TrimPrefix(text, byteOrderMark))
		if labels[row], err = strconv.ParseInt(string(digits), 10, 64); err != nil || c.size > maxLabel {
			b.fail(row, fmt.Errorf("field %q holds %.40q, which is not one whole number. "+
				"Store the class's index there, and any other label under an extension such as txt", b.extensions[slot], text))
		}
	}
	return out
}

func (b *block) decodeBytes(slot int, t *column.Type) column.Column {
	var total int64
	for row := range b.keyEnds {
		total += b.memberRef(row, slot).size
	}
	offsets, bounds := mem.Make[int64](b.shard.account, len(b.keyEnds)+1)
	data := b.shard.account.Alloc(int(total))
	bounds[0] = 0
	for row := range b.keyEnds {
		value, err := b.read(b.memberRef(row, slot), data.Bytes[bounds[row]:])
		if err == nil && t.Kind == column.String {
			value, err = b.asText(slot, value)
		}
		if err != nil {
			b.fail(row, err)
			value = nil
		}
		bounds[row+1] = bounds[row] + int64(len(value))
	}
	data.Bytes = data.Bytes[:bounds[len(b.keyEnds)]]
	return column.Column{Type: t, Len: len(b.keyEnds), Offsets: offsets, Data: data}
}

// asText checks a value, and drops its byte order mark in place.
func (b *block) asText(slot int, value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return nil, fmt.Errorf("field %q is not valid UTF-8. Save it as UTF-8, or leave it out with columns=", b.extensions[slot])
	}
	if b.encodings[slot] != 0 {
		return value, nil // The string was written just so.
	}
	if bytes.HasSuffix(value, []byte{0, 0}) {
		return nil, storage.Zeros(fmt.Sprintf("at the end of field %q", b.extensions[slot]))
	}
	if text, marked := bytes.CutPrefix(value, byteOrderMark); marked {
		return value[:copy(value, text)], nil
	}
	return value, nil
}
