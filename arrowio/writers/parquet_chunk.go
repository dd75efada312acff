package writers

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A columnChunk is one leaf's pages in a row group.
type columnChunk struct {
	*leaf
	pages []*page
	open  *page // nil until it gets a row.
	spare []entries
}

func (c *columnChunk) openPage() *page {
	if c.open == nil {
		c.open = &page{columnChunk: c, encoding: format.Plain}
		if last := len(c.spare) - 1; last >= 0 {
			c.open.entries, c.spare = c.spare[last], slices.Delete(c.spare, last, last+1)
		}
	}
	return c.open
}

// endPage chooses the open page's encoding. Parquet would widen an integer of 8 or 16 bits to 32. So where there are
// enough of them, the dictionary lists every integer of that width, and each value serves as its own index.
func (c *columnChunk) endPage() {
	if len(c.pages) > 0 {
		c.open.encoding = c.pages[0].encoding
	} else if c.isNarrow() && len(c.open.values)/c.stored.Width() >= c.dictionarySize() {
		c.open.encoding = format.RLEDictionary
	}
	c.pages, c.open = append(c.pages, c.open), nil
}

func (l *leaf) isNarrow() bool { return l.stored.Integer() && l.stored.Width() < 4 }

func (l *leaf) dictionarySize() int { return 1 << (8 * l.stored.Width()) }

// writeTo writes the pages, which have been encoded, and empties the chunk.
func (c *columnChunk) writeTo(out *countingWriter, codec compress.Codec) (m format.ColumnMetaData, err error) {
	m = format.ColumnMetaData{
		Type: c.physical, PathInSchema: c.names, Codec: codec.CompressionCodec(), Encoding: []format.Encoding{format.Plain, format.RLE},
	}
	write := func(p encodedPage) {
		m.TotalUncompressedSize += int64(p.uncompressedSize)
		m.TotalCompressedSize += int64(len(p.bytes))
		_, failure := out.Write(p.bytes)
		err = cmp.Or(err, failure)
	}
	if c.pages[0].encoding == format.RLEDictionary {
		dictionary, err := c.dictionaryPage(codec)
		if err != nil {
			return m, err
		}
		m.Encoding, m.DictionaryPageOffset = append(m.Encoding, format.RLEDictionary), out.bytes
		write(dictionary)
	}
	m.DataPageOffset = out.bytes
	var extremes []byte
	for _, p := range c.pages {
		write(p.encoded)
		m.NumValues += int64(p.count)
		m.Statistics.NullCount += int64(p.nulls)
		extremes = append(extremes, p.bounds...)
	}
	if bounds := c.appendPlain(nil, c.boundsOf(extremes)); len(bounds) > 0 {
		m.Statistics.MinValue, m.Statistics.MaxValue = bounds[:len(bounds)/2], bounds[len(bounds)/2:]
	}
	c.pages, c.spare = nil, nil
	return m, err
}

func (l *leaf) dictionaryPage(codec compress.Codec) (encodedPage, error) {
	var all []byte
	for i := range l.dictionarySize() {
		all = append(all, []byte{byte(i), byte(i >> 8)}[:l.stored.Width()]...)
	}
	header := format.PageHeader{Type: format.DictionaryPage}
	header.DictionaryPageHeader.Set(format.DictionaryPageHeader{NumValues: int32(l.dictionarySize()), Encoding: format.Plain})
	return compressPage(header, l.appendPlain(nil, all), codec)
}

// boundsOf returns the least and then the greatest of some values, if the file keeps them. Those of bytes would put
// whole images in the footer, those of floats mislead where there is a NaN, and no one filters by the items of a list.
func (l *leaf) boundsOf(values []byte) []byte {
	bounds := boundsByKind[l.stored]
	if bounds == nil || len(values) == 0 || len(l.names) > 1 || l.typ.Kind == column.BFloat16 {
		return nil
	}
	return bounds(values)
}

var boundsByKind = map[column.Kind]func([]byte) []byte{
	column.Int8: bounds[int8], column.Int16: bounds[int16], column.Int32: bounds[int32], column.Int64: bounds[int64],
	column.Uint8: bounds[uint8], column.Uint16: bounds[uint16], column.Uint32: bounds[uint32], column.Uint64: bounds[uint64],
}

func bounds[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](values []byte) []byte {
	numbers := mem.View[T](mem.Borrow(values))
	return mem.Borrow([]T{slices.Min(numbers), slices.Max(numbers)}).Bytes
}
