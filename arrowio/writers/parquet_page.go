package writers

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A page is some whole rows of a leaf.
type page struct {
	*columnChunk
	encoding format.Encoding
	nulls    int

	entries // Until the page is encoded.

	// From then on.
	encoded encodedPage
	count   int
	bounds  []byte
}

// entries are a byte for each level, and the values that are not null. Those are as PLAIN has them, except that
// booleans and narrow integers keep their own width.
type entries struct{ repetitions, definitions, values []byte }

// An encodedPage is a header and a compressed body.
type encodedPage struct {
	bytes            []byte
	uncompressedSize int
}

// scratchBuffers hold a page's body while it is encoded.
var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (p *page) size() int { return len(p.repetitions) + len(p.definitions) + len(p.values) }

func (p *page) encode(codec compress.Codec) (err error) {
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	body := (*scratch)[:0]
	if p.mostRepetition > 0 {
		body = appendLevels(body, p.repetitions, p.mostRepetition)
	}
	body = appendLevels(body, p.definitions, p.mostDefinition)
	if p.encoding == format.Plain {
		body = p.appendPlain(body, p.values)
	} else {
		body = appendIndices(body, p.values, p.stored.Width())
	}
	p.count, p.bounds = len(p.definitions), p.boundsOf(p.values)
	header := format.PageHeader{Type: format.DataPage}
	header.DataPageHeader.Set(format.DataPageHeader{
		NumValues: int32(p.count), Encoding: p.encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(p.nulls)},
	})
	p.encoded, err = compressPage(header, body, codec)
	*scratch = body
	return err
}

// recycle leaves an encoded page's buffers to a later page of its column, which will need about as much.
func (p *page) recycle() {
	p.spare = append(p.spare, entries{p.repetitions[:0], p.definitions[:0], p.values[:0]})
	p.entries = entries{}
}

// appendLevels appends their length and their runs.
func appendLevels(body, levels []byte, most int) []byte {
	encoding := rle.Encoding{BitWidth: bits.Len(uint(most))}
	runs, _ := encoding.EncodeLevels(nil, levels) // It fails only for levels of more than a byte.
	return append(binary.LittleEndian.AppendUint32(body, uint32(len(runs))), runs...)
}

// appendIndices appends values as one bit-packed run of their own width, which is counted in groups of eight.
func appendIndices(body, values []byte, width int) []byte {
	body = append(body, byte(8*width))
	groups := (len(values)/width + 7) / 8
	if groups == 0 {
		return body
	}
	body = append(binary.AppendUvarint(body, uint64(groups)<<1|1), values...)
	return append(body, make([]byte, 8*width*groups-len(values))...)
}

// appendPlain appends a page's values in the PLAIN encoding.
func (l *leaf) appendPlain(body, values []byte) []byte {
	switch l.stored {
	case column.Bool:
		for eight := range slices.Chunk(values, 8) {
			var packed byte
			for i, v := range eight {
				packed |= min(v, 1) << i
			}
			body = append(body, packed)
		}
		return body
	case column.Int8:
		return appendWidened[int8](body, values)
	case column.Uint8:
		return appendWidened[uint8](body, values)
	case column.Int16:
		return appendWidened[int16](body, values)
	case column.Uint16:
		return appendWidened[uint16](body, values)
	}
	return append(body, values...)
}

func appendWidened[T int8 | uint8 | int16 | uint16](body, values []byte) []byte {
	for _, v := range mem.View[T](mem.Borrow(values)) {
		body = binary.LittleEndian.AppendUint32(body, uint32(v))
	}
	return body
}

func compressPage(header format.PageHeader, body []byte, codec compress.Codec) (encodedPage, error) {
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	compressed, err := codec.Encode((*scratch)[:0], body)
	if err != nil {
		return encodedPage{}, err
	}
	*scratch = compressed
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(compressed))
	header.CRC = int32(crc32.ChecksumIEEE(compressed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	return encodedPage{slices.Concat(head, compressed), len(head) + len(body)}, err
}
