package parquet

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
)

// These build the files that no current writer would: rows that span pages, and old lists and levels.

func field(name string, repetition meta.FieldRepetitionType, children int32, converted ...deprecated.ConvertedType) meta.SchemaElement {
	e := meta.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if children == 0 {
		e.Type = thrift.New(meta.Int64)
	}
	for _, c := range converted {
		e.ConvertedType = thrift.New(c)
	}
	return e
}

// runs encodes each level as a run of its own.
func runs(levels ...byte) []byte {
	out := binary.LittleEndian.AppendUint32(nil, uint32(2*len(levels)))
	for _, level := range levels {
		out = append(out, 2, level)
	}
	return out
}

func plainValues(values ...int64) (out []byte) {
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, uint64(v))
	}
	return out
}

type builtPage struct {
	entries int32
	levels  meta.Encoding
	body    []byte
}

func dataPage(entries int, parts ...[]byte) builtPage {
	return builtPage{int32(entries), meta.RLE, slices.Concat(parts...)}
}

// build returns a file of one row group, with one column of one leaf.
func build(t testing.TB, column []meta.SchemaElement, rows int64, pages ...builtPage) []byte {
	marshal := func(v any) []byte {
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		require.NoError(t, err)
		return encoded
	}
	data, columnChunk := []byte(magic), meta.ColumnMetaData{Type: meta.Int64, DataPageOffset: int64(len(magic))}
	for _, p := range pages {
		columnChunk.NumValues += int64(p.entries)
		data = append(append(data, marshal(&meta.PageHeader{
			UncompressedPageSize: int32(len(p.body)), CompressedPageSize: int32(len(p.body)),
			DataPageHeader: thrift.New(meta.DataPageHeader{
				NumValues: p.entries, DefinitionLevelEncoding: p.levels, RepetitionLevelEncoding: p.levels,
			}),
		})...), p.body...)
	}
	footer := marshal(&meta.FileMetaData{
		Schema: append([]meta.SchemaElement{field("root", meta.Required, 1)}, column...), NumRows: rows,
		RowGroups: []meta.RowGroup{{NumRows: rows, Columns: []meta.ColumnChunk{{MetaData: columnChunk}}}},
	})
	return append(binary.LittleEndian.AppendUint32(append(data, footer...), uint32(len(footer))), magic...)
}
