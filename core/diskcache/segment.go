package diskcache

import (
	"os"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// A Segment is consecutive elements of one type and batch depth, in one Arrow IPC file.
type Segment struct {
	File     string         `json:"file"`
	Bytes    int64          `json:"bytes"`
	Plain    int64          `json:"plain_bytes"` // About what the elements take in memory.
	Elements int64          `json:"elements"`    // With those that failed.
	Failures int            `json:"failures"`
	Keys     uint32         `json:"keys_crc32c"` // Of the key of each element.
	Footer   int64          `json:"footer_bytes"`
	Checksum uint32         `json:"footer_crc32c"`
	Position *core.Position `json:"position"` // The input's, after the last element.

	Tokens []int64 `json:"-"` // The host's for each failure, if this process saw them.

	scratch *os.File // Where it is, from base on, if it has no File.
	base    int64
}

const indexKey = "headrace.segment"

// An index is what a segment's footer adds to Arrow's.
type index struct {
	Type      column.Declared `json:"type"` // Of an element or, in a batch, of a member.
	Depth     int             `json:"depth"`
	Packed    bool            `json:"packed"` // An example may have further origins.
	Rows      []int           `json:"rows,omitempty"`
	Checksums []uint32        `json:"crc32c,omitempty"`
	Places    map[int]string  `json:"places"`
	Failures  []failure       `json:"failures,omitempty"`
}

// A failure is an element that has no row.
type failure struct {
	Element  int64       `json:"element"`
	Function bool        `json:"function"`
	Message  string      `json:"message"`
	Key      uint64      `json:"key,string"`
	Origin   core.Origin `json:"origin,string"`
}

// An origin is stored as the number of its place above this many bits of record.
const recordBits = 40

var (
	tagType    = column.TensorOf(column.Scalar(column.Uint64), 2)
	packedType = column.StructOf([]column.Field{{Name: "tag", Type: tagType}, {Name: "more", Type: column.ListOf(tagType.Elem)}}, false)
)

// recordType returns the columns of a segment, in which a row is always one element.
func (x *index) recordType() *column.Type {
	t, tags := x.Type.Type, tagType
	if x.Packed {
		tags = packedType
	}
	if x.Depth == 0 {
		return column.StructOf([]column.Field{{Name: "element", Type: t}, {Name: "tag", Type: tags}}, false)
	}
	return column.StructOf([]column.Field{
		{Name: "element", Type: column.ListOf(t)}, {Name: "tag", Type: tagType}, {Name: "example_tags", Type: column.ListOf(tags)},
	}, false)
}

// recordsOf returns the rows that store c's elements.
func recordsOf(a *mem.Account, c *core.Chunk, record *column.Type, packed bool) column.Column {
	out := column.Column{Type: record, Len: c.Len(), Children: []column.Column{c.Data.Retain(), c.Tags.Retain()}}
	if packed && c.Tags.Type != packedType {
		out.Children[1] = core.WithExtraOrigins(a, out.Children[1], func(int) []core.Origin { return nil })
	}
	if c.Depth > 0 {
		lead, only := core.MakeTags(a, 1)
		only[0] = c.Lead
		out.Children = []column.Column{column.AsOneList(a, out.Children[0]), lead, column.AsOneList(a, out.Children[1])}
	}
	return out
}

// emitRecords consumes rows, and undoes recordsOf.
func emitRecords(rows column.Column, depth int, emit core.Emit) {
	if depth == 0 {
		emit(&core.Chunk{Data: rows.Children[0], Tags: rows.Children[1]})
		return
	}
	defer rows.Release()
	items := func(list *column.Column, row int) column.Column { return list.Children[0].Slice(list.Span(row, row+1)) }
	for row, lead := range mem.View[core.Tag](rows.Children[1].Flat().Data) {
		emit(&core.Chunk{Data: items(&rows.Children[0], row), Tags: items(&rows.Children[2], row), Lead: lead, Depth: depth})
	}
}

// eachOrigins gives f the origins in a column of tags of any form, and the step between them.
// The column must be no slice of a longer one.
func eachOrigins(c *column.Column, f func(origins []core.Origin, step int)) {
	switch words := mem.View[core.Origin](c.Flat().Data); {
	case c.Type == tagType && c.Len > 0:
		f(words[1:], 2)
	case c.Type.Kind == column.Uint64:
		f(words, 1)
	default:
		for i := range c.Children {
			eachOrigins(&c.Children[i], f)
		}
	}
}
