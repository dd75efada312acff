package writers

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Close writes the footer in the library's place. That gives a column without bounds a page index all the same,
// whose bounds are all zero, and readers that filter by it, such as DuckDB, would then lose rows.
func (f *parquetFile) Close() error {
	if err := f.writer.Flush(); err != nil {
		return err
	}
	var tail bytes.Buffer // The page indexes, the footer, its length, and the magic number.
	out := f.out.Writer
	f.out.Writer = &tail
	if err := f.writer.Close(); err != nil {
		return err
	}
	metadata := f.writer.File().Metadata()
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			if !f.leaves[i].hasBounds() {
				group.Columns[i].ColumnIndexOffset, group.Columns[i].ColumnIndexLength = 0, 0
			}
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	if err != nil {
		return err
	}
	end := tail.Len() - 8
	tail.Truncate(end - int(binary.LittleEndian.Uint32(tail.Bytes()[end:])))
	tail.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), "PAR1"...))
	_, err = tail.WriteTo(out)
	return err
}

// hasBounds reports whether the file keeps a leaf's least and greatest values. Those of bytes would put whole
// images in the footer, those of floats mislead where there is a NaN, and no one filters by the items of a list.
func (l *leaf) hasBounds() bool {
	return len(l.names) == 1 && (l.typ.Kind.Integer() || l.typ.Unit != "")
}
