package ipc

import (
	"runtime"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/ipc/flatbuf"
)

// FlatBuffers for Go has no verifier, so three rules keep damaged metadata an ordinary error:
//
//  1. Metadata is read only beneath a deferred recoverMalformed, and from a slice with no spare capacity.
//  2. A vector's length passes through checkedLen before it sizes anything.
//  3. A table that may be absent is tested for nil. The host may have replaced Go's SIGSEGV handler.

var errMetadata = formats.Damaged("its Arrow metadata is malformed")

func recoverMalformed(err *error) {
	if cause := recover(); cause != nil {
		if _, outOfRange := cause.(runtime.Error); !outOfRange && cause != errMetadata {
			panic(cause)
		}
		*err = errMetadata
	}
}

// checkedLen returns the length of a vector in t, if the metadata has room for so many items of a width.
func checkedLen(t flatbuffers.Table, length, width int) int {
	if length*width > len(t.Bytes) {
		panic(errMetadata)
	}
	return length
}

// as returns the member of a union as its own type.
func as[T any, P interface {
	*T
	Init([]byte, flatbuffers.UOffsetT)
}](member flatbuffers.Table) P {
	p := P(new(T))
	p.Init(member.Bytes, member.Pos)
	return p
}

// A cursor steps through the indices of a vector.
type cursor struct{ at, length int }

func (c *cursor) left() int { return c.length - c.at }

func (c *cursor) next() int {
	if c.left() == 0 {
		panic(errMetadata)
	}
	c.at++
	return c.at - 1
}

// A batchHeader gives a record batch's flat lists in order, which is that of its arrays, depth first.
type batchHeader struct {
	*flatbuf.RecordBatch
	nodes, buffers, counts cursor
}

func newBatchHeader(b *flatbuf.RecordBatch) batchHeader {
	return batchHeader{
		RecordBatch: b,
		nodes:       cursor{length: checkedLen(b.Table(), b.NodesLength(), 16)},
		buffers:     cursor{length: checkedLen(b.Table(), b.BuffersLength(), 16)},
		counts:      cursor{length: checkedLen(b.Table(), b.VariadicBufferCountsLength(), 8)},
	}
}

func (h *batchHeader) nextNode() (rows int, hasNulls bool) {
	var node flatbuf.FieldNode
	h.Nodes(&node, h.nodes.next())
	return int(node.Length()), node.NullCount() != 0
}

// nextBuffer returns a place in the message's body.
func (h *batchHeader) nextBuffer() (at, size int) {
	var buffer flatbuf.Buffer
	h.Buffers(&buffer, h.buffers.next())
	return int(buffer.Offset()), int(buffer.Length())
}

// blocksOf reads one of a footer's two lists of blocks.
func blocksOf(footer *flatbuf.Footer, length int, get func(*flatbuf.Block, int) bool) []Block {
	var stored flatbuf.Block
	blocks := make([]Block, checkedLen(footer.Table(), length, 24))
	for i := range blocks {
		get(&stored, i)
		metadata := int(stored.MetaDataLength())
		blocks[i] = Block{int(stored.Offset()), metadata + int(stored.BodyLength()), metadata}
	}
	return blocks
}
