// Package offsets writes and reads the table of where each record of one file lies.
//
// A table is pages of one size, so any record's is found without reading another:
//
//	checkpoint (2 × 8)   64 × (offset (W), check (4))   end (W)   checksum (4)
//
// Numbers are little-endian, and W is the bytes that the file's size needs. A record runs to the next offset.
// The checkpoint is that of the page's first record. The checksum is a CRC-32C that begins from the table's
// seed plus the page's number, so a page is refused in any other place or table.
package offsets

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"headrace/arrowio/storage"
)

const (
	pageRecords     = 64
	checkpointBytes = 16
	checkBytes      = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrDamaged reports a page that is not what was written.
var ErrDamaged = errors.New("a page fails its checksum")

// A Summary is what must be known of a table in order to read it.
type Summary struct {
	Width   int    `json:"width"`
	Seed    uint32 `json:"seed"`
	Longest int64  `json:"longest"` // The bytes of the longest record.
}

// Valid reports whether a writer could have given the summary.
func (s Summary) Valid() bool { return s.Width >= 1 && s.Width <= 8 && s.Longest >= 0 }

func (s Summary) pageBytes() int64 {
	return int64(checkpointBytes + pageRecords*(s.Width+checkBytes) + s.Width + checkBytes)
}

func (s Summary) checksum(page []byte, number int64) uint32 {
	return crc32.Update(s.Seed+uint32(number), castagnoli, page[:len(page)-checkBytes])
}

// A Table is the stored offsets of one file.
type Table struct {
	Summary
	Records int64
	File    storage.File
}

// Size returns the bytes that its file must have.
func (t *Table) Size() int64 { return (t.Records + pageRecords - 1) / pageRecords * t.pageBytes() }

// verify checks whole pages, of which the first has the given number.
func (t *Table) verify(pages []byte, number int64) error {
	for size := t.pageBytes(); len(pages) > 0; pages, number = pages[size:], number+1 {
		if t.checksum(pages[:size], number) != binary.LittleEndian.Uint32(pages[size-checkBytes:]) {
			return ErrDamaged
		}
	}
	return nil
}

// An Entry is where one record lies.
type Entry struct {
	Offset, End int64
	Check       uint32
}

func (t *Table) entry(page []byte, record int64) Entry {
	stride := t.Width + checkBytes
	at := page[checkpointBytes+int(record%pageRecords)*stride:]
	return Entry{number(at[:t.Width]), number(at[stride:][:t.Width]), binary.LittleEndian.Uint32(at[t.Width:])}
}

func number(bytes []byte) (n int64) {
	for i, b := range bytes {
		n |= int64(b) << (8 * i)
	}
	return n
}
