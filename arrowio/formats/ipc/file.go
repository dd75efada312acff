package ipc

import (
	"encoding/binary"
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc/flatbuf"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
	"headrace/arrowio/storage/readahead"
)

const magic = "ARROW1"

// A file gives the batches of a stream in order, or those that the footer of an IPC file lists.
type file struct {
	decoder
	stored *storage.File
	reader *storage.Reader
	codec  compression.Codec
	stream *compression.Stream
	limit  int
	record *column.Type // The type that rows gives.
	rows   indexed.Decoder

	hasFooter  bool
	blocks     []Block // Those of the footer that are yet to be read.
	prefetched int     // How many of blocks have their metadata expected.
	expected   *readahead.Expectation
}

// open reads a file's schema. The caller closes the stream, if there is one, even after an error.
func (o *Options) open(stored *storage.File, reader *storage.Reader) (f *file, err error) {
	defer recoverMalformed(&err)
	f = &file{stored: stored, reader: reader, limit: o.MaxRecordBytes}
	if f.codec, err = compression.Detect(reader); err != nil {
		return f, err
	}
	head := make([]byte, 8)
	if err = f.seek(0); err == nil {
		_, err = f.stream.Fill(head)
	}
	var t *flatbuf.Schema
	switch {
	case err == io.EOF:
		err = storage.CutShort("before its schema")
	case err != nil:
	case string(head[:6]) == magic && f.codec == compression.Plain:
		t, err = f.readFooter()
	case string(head[:6]) == magic:
		t, err = f.readSchema()
	case string(head[:4]) == "FEA1":
		err = errors.New("it is a Feather file of version 1. Write it again with pyarrow.feather, whose default is version 2")
	case string(head[:4]) == "PAR1":
		err = errors.New("it is a Parquet file. Use read_parquet")
	case string(head[:4]) != "\xff\xff\xff\xff" && (head[0]%4 != 0 || head[3] != 0):
		err = errors.New("it is neither an Arrow file nor an Arrow stream. Check the path, or use the reader of its format")
	default:
		if err = f.seek(0); err == nil {
			t, err = f.readSchema()
		}
	}
	if err != nil {
		return f, err
	}
	s, err := parseSchema(t, o.MaxDepth)
	if err != nil {
		return f, err
	}
	if f.columns, err = s.choose(o.Columns); err == nil {
		shared, _ := o.layouts.LoadOrStore(s.key.String(), f.chosen)
		f.chosen, f.dictionaries = shared.(*fromarrow.Layout), map[int]*fromarrow.Dictionary{}
		err = f.declare(o.Dtypes)
	}
	return f, err
}

func (f *file) close() {
	if f.stream != nil {
		f.stream.Close()
	}
}

func (f *file) seek(at int) (err error) {
	f.close()
	f.stream, err = compression.Open(f.reader, f.codec, int64(at))
	return err
}

func (f *file) readSchema() (*flatbuf.Schema, error) {
	metadata, err := readMetadata(f.stream, f.limit)
	if err != nil && err != io.EOF {
		return nil, err
	}
	if m := parseMessage(metadata); m.kind == flatbuf.MessageHeaderSchema {
		return as[flatbuf.Schema](m.header), nil
	}
	return nil, errors.New("it does not begin with an Arrow schema. Check the path, or use the reader of its format")
}

func (f *file) readFooter() (*flatbuf.Schema, error) {
	tail := make([]byte, 4+len(magic))
	end := int(f.reader.Size()) - len(tail)
	if end >= 8 {
		if _, err := f.reader.ReadAt(tail, int64(end)); err != nil {
			return nil, err
		}
	}
	size := int(binary.LittleEndian.Uint32(tail))
	switch {
	case string(tail[4:]) != magic:
		return nil, storage.CutShort("before its footer")
	case size > end:
		return nil, errMetadata
	case size > f.limit:
		return nil, indexed.TooLarge("the footer", f.limit)
	}
	data := make([]byte, size)
	if _, err := f.reader.ReadAt(data, int64(end-size)); err != nil {
		return nil, err
	}
	footer := flatbuf.GetRootAsFooter(data, 0)
	// In a file every batch sees every dictionary, wherever they lie.
	f.hasFooter, f.blocks = true, blocksOf(footer, footer.DictionariesLength(), footer.Dictionaries)
	f.blocks = append(f.blocks, blocksOf(footer, footer.RecordBatchesLength(), footer.RecordBatches)...)
	return footer.Schema(nil), nil
}

// next returns the next batch, or io.EOF. Its buffers are still in the file, unless the whole of
// that is compressed.
func (f *file) next() (b *batch, err error) {
	defer recoverMalformed(&err)
	for b == nil && err == nil {
		if f.hasFooter && len(f.blocks) == 0 {
			return nil, io.EOF
		} else if f.hasFooter {
			f.prefetchMetadata()
			at := f.blocks[0].At
			if f.blocks = f.blocks[1:]; at < 0 || f.seek(at) != nil {
				return nil, formats.Damaged("its footer points outside it")
			}
		}
		var metadata []byte
		if metadata, err = readMetadata(f.stream, f.limit); err == io.EOF || err == errBareEnd && !f.hasFooter {
			return nil, f.end(err == errBareEnd)
		} else if err != nil {
			return nil, err
		}
		m := parseMessage(metadata)
		var body indexed.Region
		if body, err = f.body(max(m.bodySize, 0)); err == nil {
			b, err = f.take(m, body)
		}
	}
	return b, err
}

// prefetchMetadata fetches the metadata of many of a remote file's blocks at once. It is called for each block.
func (f *file) prefetchMetadata() {
	if f.prefetched == 0 && f.reader.Remote() {
		var ranges []readahead.Range
		for _, block := range f.blocks[:min(len(f.blocks), 128)] {
			ranges = append(ranges, readahead.Range{Offset: int64(block.At), Size: int64(block.metadataSize)})
		}
		f.expected.Release()
		f.prefetched, f.expected = len(ranges), f.reader.Expect(ranges...)
	}
	f.prefetched--
}

// end returns io.EOF if the end marker is where it should be. A bare one is only four zeros.
func (f *file) end(bare bool) error {
	if f.hasFooter {
		return errMetadata
	}
	var next [8]byte
	switch n, err := f.stream.Fill(next[:]); {
	case bare && n > 0 && (f.codec == compression.Plain || next == [8]byte{}):
		return errZeros
	case err == nil && string(next[:4]) == "\xff\xff\xff\xff":
		return errors.New("another stream follows the first. Keep each in a file of its own")
	case err == nil && f.codec != compression.Plain:
		// The checksum comes after the footer.
		if _, err := io.Copy(io.Discard, f.stream); err != nil {
			return err
		}
	case err == nil && next == [8]byte{}:
		return formats.Damaged("zeros follow its last whole message")
	case err != nil:
		return err
	}
	return io.EOF
}

func (f *file) body(size int) (indexed.Region, error) {
	if f.codec == compression.Plain {
		at := int(f.stream.Offset())
		if size > int(f.reader.Size())-at {
			return indexed.Region{}, storage.CutShort("inside a record batch")
		}
		return indexed.InFile(f.stored, at, size), f.stream.Skip(int64(size))
	} else if size > f.limit {
		return indexed.Region{}, indexed.TooLarge("a record batch", f.limit)
	}
	if memory := f.reader.Memory; memory != nil {
		if err := memory.CheckRecordSize("a record batch of a compressed file", int64(size)); err != nil {
			return indexed.Region{}, err
		}
	}
	data, err := readFully(f.stream, size)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = storage.CutShort("inside a record batch")
	}
	return indexed.Borrowed(data), err
}
