package parquet

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of Thrift's compact protocol.
const (
	wireTrue = 1 + iota
	wireFalse
	wireByte
	wireInt16
	wireInt32
	wireInt64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

const maxThriftDepth = 32

var (
	errThriftEnds = errors.New("it ends too soon")
	errThrift     = errors.New("it is not valid Thrift")
)

// A thriftReader visits the parts of Thrift's compact encoding that are asked for. parquet-go's decoder
// allocates whatever a list's header claims, and cannot say where in a footer a row group lies.
// After the first error, every value is zero and every struct and list is empty.
type thriftReader struct {
	data  []byte
	at    int
	wire  byte // Of the value that comes next.
	depth int
	err   error
}

func newThriftReader(data []byte) *thriftReader { return &thriftReader{data: data, wire: wireStruct} }

func (w *thriftReader) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *thriftReader) take(n uint64) []byte {
	if n > uint64(len(w.data)-w.at) {
		w.fail(errThriftEnds)
	}
	if w.err != nil {
		return nil
	}
	w.at += int(n)
	return w.data[w.at-int(n) : w.at]
}

func (w *thriftReader) next() byte {
	if b := w.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (w *thriftReader) unsigned() uint64 {
	u, n := binary.Uvarint(w.data[w.at:])
	if n < 0 {
		w.fail(errThrift)
	} else if n == 0 {
		w.fail(errThriftEnds)
	}
	if w.take(uint64(max(n, 0))) == nil {
		return 0
	}
	return u
}

func (w *thriftReader) expect(ok bool) bool {
	if !ok {
		w.fail(errThrift)
	}
	return w.err == nil
}

func (w *thriftReader) integer() int64 {
	w.expect(wireInt16 <= w.wire && w.wire <= wireInt64)
	return protowire.DecodeZigZag(w.unsigned())
}

// count reads a 32-bit integer that cannot be negative.
func (w *thriftReader) count() int {
	n := w.integer()
	if !w.expect(n == int64(int32(n)) && n >= 0) {
		return 0
	}
	return int(n)
}

func (w *thriftReader) boolean() bool { return w.wire == wireTrue }

func (w *thriftReader) bytes() []byte {
	w.expect(w.wire == wireBinary)
	return w.take(w.unsigned())
}

// visit offers the next value to read, and passes over it if read leaves it.
func (w *thriftReader) visit(wire byte, read func()) {
	start := w.at
	w.wire = wire
	w.depth++
	if w.expect(w.depth <= maxThriftDepth) && read != nil {
		read()
	}
	if w.at == start && w.err == nil {
		w.skip()
	}
	w.depth--
}

// fields calls read for each field of a struct.
func (w *thriftReader) fields(read func(id int64)) {
	w.expect(w.wire == wireStruct)
	var id int64
	for header := w.next(); header != 0; header = w.next() {
		if id += int64(header >> 4); header>>4 == 0 {
			id = protowire.DecodeZigZag(w.unsigned())
		}
		w.visit(header&15, func() { read(id) })
	}
}

// items calls read for each item of a list.
func (w *thriftReader) items(read func()) {
	w.expect(w.wire == wireList || w.wire == wireSet)
	header := w.next()
	n := uint64(header >> 4)
	if n == 15 {
		n = w.unsigned()
	}
	for ; n > 0 && w.err == nil; n-- {
		w.visit(itemWire(header), read)
	}
}

// itemWire gives a boolean in a container the byte that it takes there.
func itemWire(header byte) byte {
	if wire := header & 15; wire != wireTrue && wire != wireFalse {
		return wire
	}
	return wireByte
}

// raw passes over a value, and returns its encoding.
func (w *thriftReader) raw() []byte {
	start := w.at
	w.skip()
	return w.data[start:w.at]
}

func (w *thriftReader) skip() {
	switch w.wire {
	case wireTrue, wireFalse:
	case wireByte:
		w.take(1)
	case wireInt16, wireInt32, wireInt64:
		w.unsigned()
	case wireDouble:
		w.take(8)
	case wireUUID:
		w.take(16)
	case wireBinary:
		w.bytes()
	case wireList, wireSet:
		w.items(nil)
	case wireStruct:
		w.fields(func(int64) {})
	case wireMap:
		if n := w.unsigned(); n > 0 {
			for header := w.next(); n > 0 && w.err == nil; n-- {
				w.visit(itemWire(header>>4), nil)
				w.visit(itemWire(header), nil)
			}
		}
	default:
		w.fail(errThrift)
	}
}
