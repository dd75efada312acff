package offsets

import (
	"bufio"
	"encoding/binary"
	"io"
	"math/bits"

	"headrace/arrowio/formats"
)

// A Writer writes a table as a scan finds the records.
type Writer struct {
	table    Table
	out      *bufio.Writer
	page     []byte
	last     formats.Span
	fileSize int64
}

// NewWriter begins the table of a file of a size. The seed tells it from those of the file's other versions.
func NewWriter(out io.Writer, fileSize int64, seed uint32) *Writer {
	summary := Summary{Width: (bits.Len64(uint64(fileSize+1)) + 7) / 8, Seed: seed}
	return &Writer{table: Table{Summary: summary}, out: bufio.NewWriterSize(out, 64<<10), fileSize: fileSize}
}

// Add appends the next record.
func (w *Writer) Add(span formats.Span) {
	w.endRecord(span.Offset)
	if w.table.Records%pageRecords == 0 {
		w.endPage()
		w.page = binary.LittleEndian.AppendUint64(w.page, uint64(span.From[0]))
		w.page = binary.LittleEndian.AppendUint64(w.page, uint64(span.From[1]))
		w.appendOffset(span.Offset)
	}
	w.page, w.last = binary.LittleEndian.AppendUint32(w.page, span.Check), span
	w.table.Records++
}

func (w *Writer) appendOffset(offset int64) {
	w.page = binary.LittleEndian.AppendUint64(w.page, uint64(offset))[:len(w.page)+w.table.Width]
}

func (w *Writer) endRecord(end int64) {
	if w.table.Records > 0 {
		w.table.Longest = max(w.table.Longest, end-w.last.Offset)
		w.appendOffset(end)
	}
}

func (w *Writer) endPage() {
	if w.table.Records == 0 {
		return
	}
	page := append(w.page, make([]byte, int(w.table.pageBytes())-len(w.page))...)
	binary.LittleEndian.PutUint32(page[len(page)-checkBytes:], w.table.checksum(page, (w.table.Records-1)/pageRecords))
	_, _ = w.out.Write(page) // Flush gives the error.
	w.page = page[:0]
}

// Finish writes the last page, and returns the table without its File.
func (w *Writer) Finish() (*Table, error) {
	w.endRecord(min(w.last.End, w.fileSize+1))
	w.endPage()
	return &w.table, w.out.Flush()
}
