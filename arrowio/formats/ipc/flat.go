package ipc

import (
	"runtime"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/formats"
)

// A table is a FlatBuffers table, read by the numbers of its fields in Arrow's Schema.fbs,
// Message.fbs and File.fbs. Its methods panic on a bad offset, as indexing a slice does, so they
// are called only beneath a deferred checked.
type table struct{ flatbuffers.Table }

var errMetadata = formats.Damaged("its Arrow metadata is malformed")

func recoverMalformed(err *error) {
	if cause := recover(); cause != nil {
		if _, ok := cause.(runtime.Error); !ok {
			panic(cause)
		}
		*err = errMetadata
	}
}

func root(data []byte) *table {
	return &table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t *table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t *table) byte(field int) uint8             { return t.GetUint8Slot(slot(field), 0) }
func (t *table) short(field int, usual int16) int { return int(t.GetInt16Slot(slot(field), usual)) }
func (t *table) int(field int, usual int32) int   { return int(t.GetInt32Slot(slot(field), usual)) }
func (t *table) long(field int) int               { return int(t.GetInt64Slot(slot(field), 0)) }

// table returns nil if the field is absent.
func (t *table) table(field int) *table {
	if at := t.offset(field); at != 0 {
		return &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + at)}}
	}
	return nil
}

// vector returns the bytes of a vector whose items have a width.
func (t *table) vector(field, width int) []byte {
	at := t.offset(field)
	if at == 0 {
		return nil
	}
	return slices.Clip(t.Bytes[t.Vector(at):][:t.VectorLen(at)*width])
}

func (t *table) text(field int) string { return string(t.vector(field, 1)) }

func (t *table) tables(field int) []*table {
	tables := make([]*table, len(t.vector(field, 4))/4)
	for i := range tables {
		at := t.Vector(t.offset(field)) + flatbuffers.UOffsetT(4*i)
		tables[i] = &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
	}
	return tables
}

// longs is a vector of 64-bit integers, or of structs of them, that is read from the front.
type longs []byte

func (l *longs) next() int {
	v := flatbuffers.GetInt64((*l)[:8])
	*l = (*l)[8:]
	return int(v)
}
