package ipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc/flatbuf"
	"headrace/arrowio/storage"
)

// The values of Array.Codec.
const (
	plain = iota
	lz4Frame
	zstdFrame
)

// A message has the kind MessageHeaderNONE if it is not valid.
type message struct {
	version  flatbuf.MetadataVersion
	kind     flatbuf.MessageHeader
	header   flatbuffers.Table
	bodySize int
}

var errNoMarker = storage.CutShort("without the marker that ends an Arrow stream")

var (
	errZeros   = storage.Zeros("where an Arrow message should be")
	errBareEnd = fmt.Errorf("%w", errZeros) // Four zeros, which may yet prove to be an old end marker.
)

// readMetadata reads a message up to its body. It returns io.EOF at the end marker.
func readMetadata(r io.Reader, limit int) ([]byte, error) {
	var word [4]byte
	_, err := io.ReadFull(r, word[:])
	if err == io.EOF {
		return nil, errNoMarker
	}
	// Before Arrow 0.15, the size came without these four bytes.
	marked := err == nil && string(word[:]) == "\xff\xff\xff\xff"
	if marked {
		_, err = io.ReadFull(r, word[:])
	}
	var metadata []byte
	switch size := int(int32(binary.LittleEndian.Uint32(word[:]))); {
	case err != nil:
	case size == 0 && !marked:
		return nil, errBareEnd
	case size == 0:
		return nil, io.EOF
	case size < 0:
		return nil, errMetadata
	case size > limit:
		return nil, indexed.TooLarge("the metadata of a message", limit)
	default:
		metadata, err = readFully(r, size)
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = storage.CutShort("inside a message")
	}
	return metadata, err
}

// readFully allocates only as the bytes come, since size may be wrong.
func readFully(r io.Reader, size int) ([]byte, error) {
	var data []byte
	for len(data) < size {
		done := len(data)
		data = append(data, make([]byte, min(size-done, max(done, 1<<16)))...)
		if _, err := io.ReadFull(r, data[done:]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func parseMessage(metadata []byte) message {
	stored := flatbuf.GetRootAsMessage(slices.Clip(metadata), 0)
	m := message{version: stored.Version(), bodySize: int(stored.BodyLength())}
	if stored.Header(&m.header) && m.bodySize >= 0 {
		m.kind = stored.HeaderType()
	}
	return m
}

// A batch is a record batch, with only the chosen columns.
type batch struct {
	fromarrow.Array
	compressed bool // It is, or a dictionary before it is.
}

// A decoder turns the messages of one file into batches.
type decoder struct {
	*columns
	dictionaries map[int]*fromarrow.Dictionary
	compressed   bool
}

// take returns a message's batch, or nil if the message is a dictionary.
func (d *decoder) take(m message, body indexed.Region) (_ *batch, err error) {
	defer recoverMalformed(&err)
	switch {
	case m.kind != flatbuf.MessageHeaderRecordBatch && m.kind != flatbuf.MessageHeaderDictionaryBatch:
		return nil, formats.Damaged("a message is neither a record batch nor a dictionary")
	case m.version < flatbuf.MetadataVersionV4:
		return nil, errors.New("it was written before Arrow 0.8, whose format differs. Write it again with a later release")
	case m.kind == flatbuf.MessageHeaderDictionaryBatch:
		return nil, d.addDictionary(m, body)
	}
	w := d.walk(m, as[flatbuf.RecordBatch](m.header), body)
	all := make([]fromarrow.Array, len(d.all.Children))
	for i, l := range d.all.Children {
		all[i] = w.array(l)
	}
	b := &batch{fromarrow.Array{Len: int(w.Length()), Buffers: noValidity, Children: all}.Select(d.places), d.compressed}
	if w.err == nil && (b.Len < 0 || b.Len > indexed.MaxRows) {
		w.err = errMetadata
	}
	return b, w.err
}

var noValidity = []indexed.Region{{}}

func (d *decoder) addDictionary(m message, body indexed.Region) error {
	header := as[flatbuf.DictionaryBatch](m.header)
	id, data := int(header.Id()), header.Data(nil)
	if d.values[id] == nil || data == nil {
		return errMetadata
	}
	w := d.walk(m, data, body)
	values := w.array(d.values[id])
	if !header.IsDelta() {
		delete(d.dictionaries, id)
	}
	d.dictionaries[id] = d.dictionaries[id].With(&values)
	return w.err
}

// A walker hands a batch's flat lists of nodes and buffers out to its arrays.
type walker struct {
	*decoder
	batchHeader
	version flatbuf.MetadataVersion
	codec   uint8
	body    indexed.Region
	err     error
}

func (d *decoder) walk(m message, header *flatbuf.RecordBatch, body indexed.Region) *walker {
	w := &walker{decoder: d, batchHeader: newBatchHeader(header), version: m.version, body: body}
	if stored := header.Compression(nil); stored != nil {
		switch d.compressed = true; stored.Codec() {
		case flatbuf.CompressionTypeLZ4_FRAME:
			w.codec = lz4Frame
		case flatbuf.CompressionTypeZSTD:
			w.codec = zstdFrame
		default:
			w.err = errors.New("its buffers are compressed with neither lz4 nor zstd. Write it again with one of them")
		}
	}
	return w
}
func (w *walker) array(l *fromarrow.Layout) fromarrow.Array {
	a := fromarrow.Array{Codec: w.codec}
	a.Len, a.HasNulls = w.nextNode()
	count := l.Buffers()
	if l.IsView() {
		count += int(w.VariadicBufferCounts(w.counts.next()))
	}
	if a.Len < 0 || a.Len > indexed.MaxRows || count < l.Buffers() || count > w.buffers.left() {
		w.err = errMetadata
		return a
	}
	if l.IsUnion() && w.version < flatbuf.MetadataVersionV5 { // It had a validity bitmap then.
		if w.buffer(); a.HasNulls {
			w.err = errors.New("a union has nulls of its own, which Arrow 1.0 did away with. Write the file again with a later release")
		}
	}
	a.Buffers = make([]indexed.Region, count)
	for i := range a.Buffers {
		a.Buffers[i] = w.buffer()
	}
	if l.IsDictionary() {
		a.Dictionary = w.dictionaries[w.ids[l]]
		return a
	}
	a.Children = make([]fromarrow.Array, len(l.Children))
	for i, child := range l.Children {
		a.Children[i] = w.array(child)
	}
	return a
}

func (w *walker) buffer() indexed.Region {
	at, size := w.nextBuffer()
	region, ok := w.body.Slice(at, size)
	if !ok && size != 0 {
		w.err = formats.Damaged("a buffer lies outside its message")
	}
	return region
}
