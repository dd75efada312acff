package parquet

import (
	"errors"

	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

// A pageHeader is what the three kinds of page header have between them.
type pageHeader struct {
	kind              meta.PageType
	body              int64 // Where the page's bytes start.
	stored, plainSize int
	checked           bool
	checksum          uint32
	entries           int
	encoding          meta.Encoding

	definitions, repetitions         meta.Encoding // Of version 1.
	definitionBytes, repetitionBytes int           // Of version 2, whose levels are never compressed.
	uncompressed                     bool
}

func (h *pageHeader) end() int64 { return h.body + int64(h.stored) }

// readPageHeader reads the header at offset, of a page that must end by limit.
func readPageHeader(r *storage.Reader, offset, limit int64) (h pageHeader, err error) {
	if offset < int64(len(magic)) || offset >= limit {
		return h, formats.Damaged("a page should start at byte %d, which is outside its data", offset)
	}
	// Statistics can make a header as long as two of the page's values.
	for size := int64(256); ; size *= 16 {
		data := make([]byte, min(size, limit-offset))
		if _, err := r.ReadAt(data, offset); err != nil {
			return h, err
		}
		w := newThriftReader(data)
		h = parsePageHeader(w)
		h.body = offset + int64(w.at)
		switch {
		case errors.Is(w.err, errThriftEnds) && size < min(limit-offset, 256<<20):
		case w.err != nil:
			return h, formats.Damaged("the page header at byte %d cannot be read, as %s", offset, w.err)
		case h.end() > limit:
			return h, formats.Damaged("the page at byte %d runs beyond its data", offset)
		default:
			return h, nil
		}
	}
}

func parsePageHeader(w *thriftReader) (h pageHeader) {
	required := 0
	w.fields(func(id int64) {
		switch id {
		case pageKind:
			h.kind, required = meta.PageType(w.count()), required|1
		case pagePlainSize:
			h.plainSize, required = w.count(), required|2
		case pageStoredSize:
			h.stored, required = w.count(), required|4
		case pageChecksum:
			h.checked, h.checksum = true, uint32(w.integer())
		case pageV1, pageDictionary:
			w.fields(func(id int64) { h.readFirstVersion(w, id) })
		case pageV2:
			w.fields(func(id int64) { h.readSecondVersion(w, id) })
		}
	})
	w.expect(required == 7)
	return h
}

// readFirstVersion serves dictionary pages too, whose first two fields are the same.
func (h *pageHeader) readFirstVersion(w *thriftReader, id int64) {
	switch {
	case id == v1Entries:
		h.entries = w.count()
	case id == v1Encoding:
		h.encoding = meta.Encoding(w.count())
	case id == v1DefinitionEncoding && w.wire == wireInt32:
		h.definitions = meta.Encoding(w.count())
	case id == v1RepetitionEncoding:
		h.repetitions = meta.Encoding(w.count())
	}
}

func (h *pageHeader) readSecondVersion(w *thriftReader, id int64) {
	switch id {
	case v2Entries:
		h.entries = w.count()
	case v2Encoding:
		h.encoding = meta.Encoding(w.count())
	case v2DefinitionBytes:
		h.definitionBytes = w.count()
	case v2RepetitionBytes:
		h.repetitionBytes = w.count()
	case v2IsCompressed:
		h.uncompressed = !w.boolean()
	}
}
