package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/readahead"
)

const (
	magic            = "PAR1"
	encryptedMagic   = "PARE"
	trailerBytes     = 8 // The footer's length, and the magic.
	footerGuessBytes = 64 << 10
	maxRows          = 1 << 40
)

var errEncrypted = errors.New("it is encrypted, which cannot be read. Decrypt it first, for example with pyarrow")

// A footer is the little of a file's metadata that is kept for as long as the dataset lives.
// The rest is read again, a row group at a time.
type footer struct {
	start  int64 // Where the pages end.
	groups []groupEntry
}

type groupEntry struct {
	rows   int64
	offset int64 // Of its metadata.
	size   int
}

// A schemaText is all that decides a file's types. Files that share one share a schema.
type schemaText struct {
	elements, arrow, huggingFace string
	fromSpark                    bool
}

func readFooterBytes(r *storage.Reader, limits Options) ([]byte, error) {
	var head [len(magic)]byte
	var trailer [trailerBytes]byte
	tail := min(r.Size(), footerGuessBytes)
	defer r.Expect(readahead.Range{Size: int64(len(head))}, readahead.Range{Offset: r.Size() - tail, Size: tail}).Release()
	if r.Size() >= int64(len(head)) {
		if _, err := r.ReadAt(head[:], 0); err != nil {
			return nil, err
		} else if string(head[:]) == encryptedMagic {
			return nil, errEncrypted
		} else if string(head[:]) != magic {
			return nil, fmt.Errorf("it is not a Parquet file: it starts with %q, and not with %q. "+
				"Check the path, and unpack a file that was compressed as a whole", head, magic)
		}
	}
	room := r.Size() - trailerBytes - int64(len(magic))
	if room >= 0 {
		if _, err := r.ReadAt(trailer[:], r.Size()-trailerBytes); err != nil {
			return nil, err
		}
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if string(trailer[4:]) != magic {
		return nil, storage.CutShort("before its Parquet footer")
	} else if size > room {
		return nil, formats.Damaged("its footer claims %d bytes of the %d that there are", size, r.Size())
	} else if err := limits.allow("its footer", size); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err := r.ReadAt(data, r.Size()-trailerBytes-size)
	return data, err
}

func readFooter(r *storage.Reader, limits Options) (f footer, text schemaText, err error) {
	data, err := readFooterBytes(r, limits)
	if err != nil {
		return f, text, err
	}
	f.start = r.Size() - trailerBytes - int64(len(data))
	var rows, claimed int64
	w := newThriftReader(data)
	w.fields(func(id int64) {
		switch id {
		case fileSchema:
			text.elements = string(w.raw())
		case fileRows:
			claimed = w.integer()
		case fileRowGroups:
			w.items(func() {
				entry := readGroupEntry(w)
				entry.offset += f.start
				rows += entry.rows
				if w.expect(entry.rows >= 0 && entry.rows < maxRows && rows < maxRows) && entry.rows > 0 {
					f.groups = append(f.groups, entry)
				}
			})
		case fileProperties:
			w.items(func() { text.readProperty(w) })
		}
	})
	if w.err != nil {
		return f, text, formats.Damaged("its footer cannot be read, as %s", w.err)
	}
	// Some writers leave the total at 0.
	if claimed != rows && claimed != 0 {
		return f, text, formats.Damaged("its footer gives %d rows, and its row groups %d", claimed, rows)
	}
	return f, text, nil
}

func readGroupEntry(w *thriftReader) groupEntry {
	entry := groupEntry{offset: int64(w.at)}
	w.fields(func(id int64) {
		if id == groupRows {
			entry.rows = w.integer()
		}
	})
	entry.size = w.at - int(entry.offset)
	return entry
}

func (t *schemaText) readProperty(w *thriftReader) {
	var key, value []byte
	w.fields(func(id int64) {
		switch id {
		case propertyKey:
			key = w.bytes()
		case propertyValue:
			value = w.bytes()
		}
	})
	switch string(key) {
	case "ARROW:schema":
		t.arrow = string(value)
	case "huggingface":
		t.huggingFace = string(value)
	case "org.apache.spark.version", "org.apache.spark.sql.parquet.row.metadata":
		t.fromSpark = true
	}
}

// chunkMetadata describes one column of one row group.
type chunkMetadata struct {
	codec        meta.CompressionCodec
	entries      int64 // Values and nulls, and in a repeated column empty lists too.
	stored       int64
	uncompressed int64
	textBytes    int64 // Of its byte arrays once decoded, if the writer counted them.
	offset       int64 // Of its first page.
	indexOffset  int64 // Of its offset index.
	indexSize    int
	unsupported  error
}

func readChunks(r *storage.Reader, entry groupEntry) (chunks []chunkMetadata, err error) {
	data := make([]byte, entry.size)
	if _, err := r.ReadAt(data, entry.offset); err != nil {
		return nil, err
	}
	w := newThriftReader(data)
	w.fields(func(id int64) {
		if id == groupColumns {
			w.items(func() { chunks = append(chunks, readChunk(w)) })
		}
	})
	if w.err != nil {
		return nil, formats.Damaged("its footer cannot be read, as %s", w.err)
	}
	return chunks, nil
}

func readChunk(w *thriftReader) (c chunkMetadata) {
	w.fields(func(id int64) {
		switch id {
		case chunkPath:
			if path := w.bytes(); len(path) > 0 {
				c.unsupported = fmt.Errorf("its data is in another file, %.200q. Read that file instead", path)
			}
		case chunkDetails:
			c.readDetails(w)
		case chunkIndexOffset:
			c.indexOffset = w.integer()
		case chunkIndexSize:
			c.indexSize = w.count()
		case chunkCrypto:
			c.unsupported = errEncrypted
		}
	})
	return c
}

func (c *chunkMetadata) readDetails(w *thriftReader) {
	var dictionary int64
	w.fields(func(id int64) {
		switch id {
		case columnCodec:
			c.codec = meta.CompressionCodec(w.count())
		case columnEntries:
			c.entries = w.integer()
		case columnPlainSize:
			c.uncompressed = w.integer()
		case columnStoredSize:
			c.stored = w.integer()
		case columnDataOffset:
			c.offset = w.integer()
		case columnDictionaryOffset:
			dictionary = w.integer()
		case columnSizeStatistics:
			w.fields(func(id int64) {
				if id == statisticsTextBytes {
					c.textBytes = w.integer()
				}
			})
		}
	})
	// Some writers give 0 for a dictionary that is not there.
	if dictionary > 0 && dictionary < c.offset {
		c.offset = dictionary
	}
}
