package ops

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/core"
)

// TableIndex returns the index of a table whose rows are the records of some locations, one after another.
// starts has the first row of each location, and then the end. limit bounds a record's bytes.
func TableIndex(s *core.Scope, table *indexed.Table, files *indexed.Files, limit int, starts []int64, taggers []Tagger) core.Index {
	mem.SpaceOutCollections()
	var packed *indexed.PackedRows
	if s.Optimize {
		packed = table.PackRows(s.Context, s.Memory, s.MemoryLimit/4/int64(max(s.Streams, 1)), s.AfterClose)
	}
	step := RowsToCopy(table.RowBytes(), FetchBytes, s.BatchRows)
	return core.Index{Len: table.Len(), Table: core.Table{
		RowBytes: table.RowBytes(),
		Sweep:    table.Sweep(),
		Fetch: func(rows []int64, emit core.Emit) {
			r := indexed.NewReader(s.Memory, files, limit)
			defer r.Close()
			if out := (&tableSink{starts, taggers, s, rows, emit}); !packed.Fetch(r, rows, step, out) {
				table.Fetch(r, rows, out)
			}
		},
	}}
}

// A tableSink tags the records of one fetch.
type tableSink struct {
	starts  []int64
	taggers []Tagger
	scope   *core.Scope
	rows    []int64
	emit    core.Emit
}

func (k *tableSink) label(tags []core.Tag) {
	location := 0
	for i, row := range k.rows[:len(tags)] {
		if row < k.starts[location] || row >= k.starts[location+1] {
			location, _ = slices.BinarySearch(k.starts[1:], row+1)
		}
		tags[i] = k.taggers[location].Tag(row - k.starts[location])
	}
	k.rows = k.rows[len(tags):]
}

func (k *tableSink) Rows(data column.Column) {
	c := &core.Chunk{Data: data}
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(k.scope.Memory, data.Len)
	k.label(tags)
	k.emit(c)
}

func (k *tableSink) Fail(err error) {
	var tag [1]core.Tag
	k.label(tag[:])
	k.emit(FailedRecord(k.scope, tag[0], err))
}
