package writers

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/compression"
)

const (
	parquetMagic = "PAR1"
	// rowGroupBytes of rows make a row group, which is what shuffle_files permutes and other readers hold at once.
	rowGroupBytes = 32 << 20
	// mostPageBytes end a page, though it also takes the rest of that call's rows.
	mostPageBytes = 512 << 10
	// waitingBytes of pages are compressed together, so that even one column keeps several threads busy.
	waitingBytes = 8 << 20
)

// ParquetCodecs are the compressions of pages, by name.
var ParquetCodecs = map[string]compress.Codec{"zstd": nativeZstd{&parquet.Zstd}, "snappy": &parquet.Snappy, "none": &parquet.Uncompressed}

// nativeZstd compresses with the C library at pyarrow's level, which is faster than parquet-go's codec, for smaller files.
type nativeZstd struct{ compress.Codec }

func (nativeZstd) Encode(dst, src []byte) ([]byte, error) {
	return compression.CompressZstd(dst, src)
}

// Parquet writes Parquet files. The footer has an Arrow schema, as pyarrow's do, for the types that Parquet lacks.
//
// The schema, the metadata, the levels' encoding and the codecs are parquet-go's. Its column writer is not used,
// since that takes nullable values only one at a time, which is several times slower than copying a column.
type Parquet struct {
	leaves    []leaf
	empty     format.FileMetaData // The footer of a file with no rows.
	codec     compress.Codec
	pageBytes int
	threads   int
}

// NewParquet returns the format for elements of a type. It encodes on up to that many threads.
func NewParquet(element *column.Type, codec compress.Codec, threads int) (*Parquet, error) {
	p := &Parquet{codec: codec, threads: threads}
	if err := p.setSchema(RecordOf(element)); err != nil {
		return nil, err
	}
	p.pageBytes = min(max(rowGroupBytes/4/len(p.leaves), 4<<10), mostPageBytes)
	return p, nil
}

// WorkingBytes implements Format. A value is held in a page, in its body and compressed, beside two levels.
func (p *Parquet) WorkingBytes(rows *column.Column) int64 {
	return rowGroupBytes + waitingBytes + 3*int64(rows.Size()) + 2*int64(countValues(rows, 0, rows.Len))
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
	f := &parquetFile{Parquet: p, out: countingWriter{to: out[0]}, footer: p.empty, chunks: make([]columnChunk, len(p.leaves))}
	for i := range f.chunks {
		f.chunks[i].leaf = &p.leaves[i]
	}
	_, err := f.out.Write([]byte(parquetMagic))
	return f, err
}

type parquetFile struct {
	*Parquet
	out    countingWriter
	footer format.FileMetaData

	// The row group that is being filled.
	chunks      []columnChunk
	rows, bytes int
	waiting     []*page // Those that are full, and not yet encoded.
	waitingSize int
}

func (f *parquetFile) Write(rows *column.Column) error {
	columns, err := columnsOf(rows)
	if err != nil {
		return err
	}
	// A goroutine for each column of a wide table would cost more than copying its few rows.
	jobs := slices.Collect(slices.Chunk(f.chunks, len(f.chunks)/(4*f.threads)+1))
	err = cmp.Or(parallel.Errors(len(jobs), f.threads, func(i int) error { return addRows(jobs[i], columns) })...)
	if err != nil {
		return err
	}
	if f.rows, f.bytes = f.rows+rows.Len, f.bytes+rows.Size(); f.bytes >= rowGroupBytes {
		return f.endRowGroup()
	}
	if f.endPages(f.pageBytes); f.waitingSize < waitingBytes {
		return nil
	}
	return f.encodeWaiting()
}

func addRows(chunks []columnChunk, columns []column.Column) error {
	for i := range chunks {
		if bad := chunks[i].openPage().add(&columns[chunks[i].path[0]]); bad != nil {
			bad.Field = fmt.Sprintf("[%q]", chunks[i].names[0])
			return bad
		}
	}
	return nil
}

// endPages ends each open page that has reached a size.
func (f *parquetFile) endPages(size int) {
	for i := range f.chunks {
		if p := f.chunks[i].open; p != nil && p.size() >= size {
			f.chunks[i].endPage()
			f.waiting, f.waitingSize = append(f.waiting, p), f.waitingSize+p.size()
		}
	}
}

func (f *parquetFile) encodeWaiting() error {
	failures := parallel.Errors(len(f.waiting), f.threads, func(i int) error { return f.waiting[i].encode(f.codec) })
	for _, p := range f.waiting {
		p.recycle()
	}
	f.waiting, f.waitingSize = nil, 0
	return cmp.Or(failures...)
}

func (f *parquetFile) endRowGroup() error {
	if f.rows == 0 {
		return nil
	}
	f.endPages(0)
	if err := f.encodeWaiting(); err != nil {
		return err
	}
	group := format.RowGroup{NumRows: int64(f.rows), FileOffset: f.out.bytes, Ordinal: int16(len(f.footer.RowGroups))}
	for i := range f.chunks {
		metadata, err := f.chunks[i].writeTo(&f.out, f.codec)
		if err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata})
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	f.footer.RowGroups, f.footer.NumRows = append(f.footer.RowGroups, group), f.footer.NumRows+group.NumRows
	f.rows, f.bytes = 0, 0
	return nil
}

func (f *parquetFile) Close() error {
	if err := f.endRowGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	if err == nil {
		_, err = f.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	}
	return err
}
