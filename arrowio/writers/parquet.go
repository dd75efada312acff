package writers

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"headrace/arrowio/column"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/compression"
)

const (
	// rowGroupBytes of rows make a row group, which is what shuffle_files permutes and other readers hold at once.
	rowGroupBytes = 32 << 20
	pageBytes     = 512 << 10
	// valueBytes is what the library takes for each value of a row: twice a parquet.Value, its levels and its page.
	valueBytes = 64
)

// ParquetCodecs are the compressions of pages, by name.
var ParquetCodecs = map[string]compress.Codec{"zstd": nativeZstd{&parquet.Zstd}, "snappy": &parquet.Snappy, "none": &parquet.Uncompressed}

// nativeZstd compresses with the C library at pyarrow's level, which is faster than parquet-go's codec, for smaller files.
type nativeZstd struct{ compress.Codec }

func (nativeZstd) Encode(dst, src []byte) ([]byte, error) {
	return compression.CompressZstd(dst, src)
}

// Parquet writes Parquet files with parquet-go. The footer has an Arrow schema, as pyarrow's do, for the types that Parquet lacks.
type Parquet struct {
	leaves  []leaf
	options []parquet.WriterOption
	threads int
}

// NewParquet returns the format for elements of a type. It encodes up to threads columns at once.
func NewParquet(element *column.Type, codec compress.Codec, threads int) (*Parquet, error) {
	record := RecordOf(element)
	p := &Parquet{threads: threads}
	root, err := p.groupOf(record.Fields, leaf{})
	if err != nil {
		return nil, err
	}
	arrowSchema, err := encodeArrowSchema(record)
	if err != nil {
		return nil, err
	}
	p.options = []parquet.WriterOption{
		parquet.NewSchema("schema", root), parquet.Compression(codec), parquet.KeyValueMetadata("ARROW:schema", arrowSchema),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.WriteBufferSize(0),
		parquet.PageBufferSize(min(max(rowGroupBytes/4/len(p.leaves), 4<<10), pageBytes)),
	}
	for _, l := range p.leaves {
		if !l.hasBounds() {
			p.options = append(p.options, parquet.SkipPageBounds(l.names...))
		}
	}
	return p, nil
}

// WorkingBytes implements Format.
func (p *Parquet) WorkingBytes(rows *column.Column) int64 {
	return rowGroupBytes + 3*int64(rows.Size()) + valueBytes*int64(countValues(rows, 0, rows.Len))
}

func countValues(c *column.Column, from, to int) (n int) {
	if c.Children == nil {
		return to - from
	}
	from, to = c.Span(from, to)
	for i := range c.Children {
		n += countValues(&c.Children[i], from, to)
	}
	return n
}

// Create implements Format.
func (p *Parquet) Create(out []*bufio.Writer, _ int64) (File, error) {
	f := &parquetFile{Parquet: p}
	f.out.Writer, f.writer = out[0], parquet.NewGenericWriter[any](&f.out, p.options...)
	return f, nil
}

type parquetFile struct {
	*Parquet
	writer  *parquet.GenericWriter[any]
	out     struct{ io.Writer } // Close diverts it.
	grouped int                 // The bytes of the rows in the current row group.
}

func (f *parquetFile) Write(rows *column.Column) error {
	columns, err := columnsOf(rows)
	if err != nil {
		return err
	}
	writers := f.writer.ColumnWriters()
	err = cmp.Or(parallel.Errors(len(f.leaves), f.threads, func(i int) error {
		l := &f.leaves[i]
		err := l.write(writers[i], i, &columns[l.path[0]])
		if bad := (*column.RowError)(nil); errors.As(err, &bad) {
			bad.Field = fmt.Sprintf("[%q]", l.names[0])
		}
		return err
	})...)
	if f.grouped += rows.Size(); err != nil || f.grouped < rowGroupBytes {
		return err
	}
	f.grouped = 0
	return f.writer.Flush()
}
