package ipc

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc/flatbuf"
	"headrace/arrowio/mem"
)

// A Block is where one record batch lies in a file, with its metadata.
type Block struct{ At, Size, metadataSize int }

// ReadFooter reads the bytes that Writer.Finish wrote, and returns the batches and the metadata's value.
func ReadFooter(tail []byte) (blocks []Block, value string, err error) {
	defer recoverMalformed(&err)
	footer := flatbuf.GetRootAsFooter(slices.Clip(tail[8:]), 0)
	var pair flatbuf.KeyValue
	if footer.CustomMetadataLength() == 0 || !footer.CustomMetadata(&pair, 0) {
		return nil, "", errMetadata
	}
	return blocksOf(footer, footer.RecordBatchesLength(), footer.RecordBatches), string(pair.Value()), nil
}

// ReadBatch returns the rows in a block that a Writer wrote, as slices of it where it is not
// compressed. It checks only sizes and offsets, so the caller must know that the bytes are intact.
func ReadBatch(a *mem.Account, block mem.Buffer, record *column.Type) (_ column.Column, err error) {
	r := batchReader{memory: a}
	defer func() {
		if err != nil {
			for _, b := range r.taken {
				b.Release()
			}
		}
	}()
	defer recoverMalformed(&err)
	start := 8 + int(binary.LittleEndian.Uint32(block.Bytes[4:]))
	block.Bytes = slices.Clip(block.Bytes)
	m := parseMessage(block.Bytes[8:start])
	if m.kind != flatbuf.MessageHeaderRecordBatch {
		return column.Column{}, errMetadata
	}
	r.batchHeader = newBatchHeader(as[flatbuf.RecordBatch](m.header))
	r.block, r.start, r.compressed = block, start, r.Compression(new(flatbuf.BodyCompression)) != nil
	rows := column.Column{Type: record, Len: int(r.Length())}
	r.fields(&rows)
	return rows, r.err
}

// A batchReader undoes flattened.add.
type batchReader struct {
	batchHeader
	memory     *mem.Account
	block      mem.Buffer
	start      int // Of the body.
	compressed bool
	taken      []mem.Buffer
	err        error
}

func (r *batchReader) require(ok bool) bool {
	if !ok && r.err == nil {
		r.err = errMetadata
	}
	return r.err == nil
}

func (r *batchReader) keep(b mem.Buffer) mem.Buffer {
	r.taken = append(r.taken, b)
	return b
}

// buffer returns the next buffer, which must hold size bytes.
func (r *batchReader) buffer(size int) mem.Buffer {
	at, stored := r.nextBuffer()
	if at += r.start; r.compressed && stored > 0 {
		claimed := int(binary.LittleEndian.Uint64(r.block.Bytes[at:]))
		if at, stored = at+8, stored-8; claimed != -1 {
			frame := r.block.Bytes[at : at+stored]
			if !r.require(claimed == size && size > 0 && size/maxRatio <= stored) {
				return mem.Buffer{}
			}
			out := r.keep(r.memory.Alloc(size))
			r.err = decompress(zstdFrame, out.Bytes, frame)
			return out
		}
	}
	if !r.require(stored == size) {
		return mem.Buffer{}
	}
	return r.keep(r.block.Slice(at, at+size))
}

// node returns the validity of the next array, which must have so many rows.
func (r *batchReader) node(rows int) (valid mem.Buffer) {
	stored, hasNulls := r.nextNode()
	if r.require(stored == rows && rows >= 0); !hasNulls {
		r.buffers.next()
		return valid
	}
	if bitmap := r.buffer((rows + 7) / 8); r.err == nil {
		valid = r.memory.Alloc(rows)
		for row := range valid.Bytes {
			if valid.Bytes[row] = 0; bitutil.BitIsSet(bitmap.Bytes, row) {
				valid.Bytes[row] = 1
			}
		}
		bitmap.Release()
		r.taken[len(r.taken)-1] = valid
	}
	return valid
}

func (r *batchReader) fields(c *column.Column) {
	c.Children = make([]column.Column, len(c.Type.Fields))
	for i, f := range c.Type.Fields {
		c.Children[i] = r.column(f.Type, c.Len)
	}
}

func (r *batchReader) column(t *column.Type, rows int) column.Column {
	c := column.Column{Type: t, Len: rows, Valid: r.node(rows)}
	if t.VariableShape() {
		r.node(rows)
	}
	if t.Kind.Width() == 0 && t.Kind != column.Struct && !t.FixedShape() {
		c.Offsets = r.buffer(8 * (rows + 1))
		r.require(r.err == nil && c.Bounds()[0] == 0 && slices.IsSorted(c.Bounds()))
	}
	switch _, size := c.Span(0, rows); {
	case r.err != nil:
	case t.Kind <= column.Bytes:
		c.Data = r.buffer(size)
	case t.Kind == column.Struct:
		r.fields(&c)
	default:
		c.Children = []column.Column{r.column(t.Elem, size)}
	}
	if t.VariableShape() {
		r.node(rows)
		r.node(rows * len(t.Shape))
		c.Dims = r.buffer(4 * rows * len(t.Shape))
	}
	return c
}
