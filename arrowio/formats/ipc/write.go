package ipc

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/DataDog/zstd"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc/flatbuf"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage/compression"
)

// A Writer writes an Arrow IPC file whose buffers are those of its columns, so that ReadBatch gives
// them back exactly and without a copy. Arrow Go's writer has no hook for DataDog's zstd.
// After an error it writes no more, and Err returns that error.
type Writer struct {
	out      io.Writer
	record   *column.Type
	compress bool
	builder  *flatbuffers.Builder
	size     int64
	blocks   []Block
	err      error
}

// NewWriter begins a file whose columns are the fields of record.
func NewWriter(out io.Writer, record *column.Type, compress bool) *Writer {
	w := &Writer{out: out, record: record, compress: compress, builder: flatbuffers.NewBuilder(1024)}
	w.padded([]byte(magic))
	w.message(flatbuf.MessageHeaderSchema, buildSchema(w.builder, record), 0)
	return w
}

// Size returns the number of bytes so far.
func (w *Writer) Size() int64 { return w.size }

// Err returns the first error.
func (w *Writer) Err() error { return w.err }

func (w *Writer) write(p []byte) {
	if w.size += int64(len(p)); w.err == nil {
		_, w.err = w.out.Write(p)
	}
}

var zeros [8]byte

func (w *Writer) padded(p []byte) {
	w.write(p)
	w.write(zeros[:-len(p)&7])
}

func (w *Writer) prefix(size int) {
	w.write(binary.LittleEndian.AppendUint32([]byte("\xff\xff\xff\xff"), uint32(size)))
}

func (w *Writer) message(kind flatbuf.MessageHeader, header offset, bodySize int64) {
	b := w.builder
	flatbuf.MessageStart(b)
	flatbuf.MessageAddVersion(b, flatbuf.MetadataVersionV5)
	flatbuf.MessageAddHeaderType(b, kind)
	flatbuf.MessageAddHeader(b, header)
	flatbuf.MessageAddBodyLength(b, bodySize)
	b.Finish(flatbuf.MessageEnd(b))
	metadata := b.FinishedBytes()
	w.prefix((len(metadata) + 7) &^ 7)
	w.padded(metadata)
	b.Reset()
}

// Write adds rows as one record batch.
func (w *Writer) Write(rows *column.Column) {
	var flat flattened
	for i := range rows.Children {
		flat.add(&rows.Children[i], 0, rows.Len)
	}
	var places [][2]int64
	var bodySize int64
	for i, buffer := range flat.buffers {
		if w.compress && len(buffer) > 0 {
			buffer = w.compressed(buffer)
		}
		flat.buffers[i], places = buffer, append(places, [2]int64{bodySize, int64(len(buffer))})
		bodySize += int64(len(buffer)+7) &^ 7
	}
	start := int(w.size)
	w.message(flatbuf.MessageHeaderRecordBatch, buildBatch(w.builder, rows.Len, flat.nodes, places, w.compress), bodySize)
	metadataSize := int(w.size) - start
	w.blocks = append(w.blocks, Block{start, metadataSize + int(bodySize), metadataSize})
	for _, buffer := range flat.buffers {
		w.padded(buffer)
	}
}

// compressed returns a buffer in Arrow's framing, which lets one that would not shrink stay plain.
func (w *Writer) compressed(buffer []byte) []byte {
	out := make([]byte, 8+zstd.CompressBound(len(buffer)))
	size := int64(len(buffer))
	frame, err := compression.CompressZstd(out[8:], buffer)
	if err != nil || len(frame) >= len(buffer) {
		size, frame = -1, buffer
	}
	return append(binary.LittleEndian.AppendUint64(out[:0], uint64(size)), frame...)
}

// Finish writes the footer, with one entry of metadata.
func (w *Writer) Finish(key, value string) {
	w.prefix(0)
	w.builder.Finish(buildFooter(w.builder, w.record, w.blocks, key, value))
	footer := w.builder.FinishedBytes()
	w.write(footer)
	w.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), magic...))
}

// Dump writes c's lengths and buffers, which are the same wherever in memory its rows lie.
func Dump(out io.Writer, c *column.Column) {
	var flat flattened
	flat.add(c, 0, c.Len)
	for _, buffer := range append(flat.buffers, mem.Borrow(flat.nodes).Bytes) {
		_, _ = out.Write(buffer)
	}
}

// flattened is columns as a record batch lists them: depth first.
type flattened struct {
	nodes   [][2]int64 // A length and a count of nulls for each array.
	buffers [][]byte
}

func (f *flattened) node(rows int, valid []byte) {
	var bitmap []byte
	nulls := 0
	if slices.Contains(valid, 0) {
		bitmap = make([]byte, (rows+7)/8)
		for row, present := range valid {
			if bitutil.SetBitTo(bitmap, row, present != 0); present == 0 {
				nulls++
			}
		}
	}
	f.nodes, f.buffers = append(f.nodes, [2]int64{int64(rows), int64(nulls)}), append(f.buffers, bitmap)
}

// add appends rows i to j of c.
func (f *flattened) add(c *column.Column, i, j int) {
	var valid []byte
	if c.Valid.Present() {
		valid = c.Valid.Bytes[i:j]
	}
	if f.node(j-i, valid); c.Type.VariableShape() {
		f.node(j-i, nil)
	}
	from, to := c.Span(i, j)
	if c.Offsets.Present() {
		bounds := slices.Clone(c.Bounds()[i : j+1])
		for k := range bounds {
			bounds[k] -= int64(from)
		}
		f.buffers = append(f.buffers, mem.Borrow(bounds).Bytes)
	}
	if c.Type.Kind <= column.Bytes {
		f.buffers = append(f.buffers, c.Data.Bytes[from:to])
	}
	for k := range c.Children {
		f.add(&c.Children[k], from, to)
	}
	if rank := len(c.Type.Shape); c.Type.VariableShape() {
		f.node(j-i, nil)
		f.node((j-i)*rank, nil)
		f.buffers = append(f.buffers, c.Dims.Bytes[4*rank*i:4*rank*j])
	}
}
