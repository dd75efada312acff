package parquet

import (
	"bytes"
	"errors"
	"hash/crc32"
	"math/bits"

	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
)

// A page is decompressed once, by whichever block needs it first, and then only read.
// An entry is a value, a null or an empty list.
type page struct {
	pageHeader
	values
	levels

	rowStarts mem.Buffer // Stands for the repetition levels of a column inside one list.
	bytes     mem.Buffer
	err       error

	// Guarded by the chunk's mutex.
	loaded bool
	first  int64 // How many rows of the group start before it.
	rows   int   // How many start in it.
}

// levels holds a byte for each entry.
type levels struct {
	repetition mem.Buffer // Absent unless the column is inside two lists or more.
	definition mem.Buffer // Absent if every entry is a value.
}

func (l *levels) release() {
	l.repetition.Release()
	l.definition.Release()
}

func (p *page) release() {
	p.values.release()
	p.levels.release()
	p.rowStarts.Release()
	p.bytes.Release()
}

// explain words an error about the page's bytes.
func (p *page) explain(err error) error {
	if err == nil || errors.As(err, new(unsupportedError)) {
		return err
	}
	return formats.Damaged("the page at byte %d cannot be read: %s", p.body, err)
}

// load reads the page, and returns how many rows start in it.
func (p *page) load(c *columnChunk) (rows int, err error) {
	size := max(int64(p.stored), int64(p.plainSize), int64(p.entries)*int64(max(c.leaf.width, 4)))
	if err := c.limits.allow("a page", size); err != nil {
		return 0, err
	}
	p.bytes = c.memory.Alloc(p.stored + padding)
	stored := p.bytes.Bytes[:p.stored]
	if _, err := c.file.ReadAt(stored, p.body); err != nil {
		return 0, err
	}
	if err := p.decode(c, stored); err != nil {
		return 0, p.explain(err)
	}
	return p.countRows(), nil
}

func (p *page) countRows() int {
	switch {
	case p.rowStarts.Present():
		return len(mem.View[int32](p.rowStarts))
	case p.repetition.Present():
		return bytes.Count(p.repetition.Bytes, []byte{0})
	}
	return p.entries
}

// beginsRow reports whether the first entry of a repeated column's page starts a row.
func (p *page) beginsRow() bool {
	if p.rowStarts.Present() {
		return p.rows > 0 && mem.View[int32](p.rowStarts)[0] == 0
	}
	return p.repetition.Bytes[0] == 0
}

func (p *page) decode(c *columnChunk, body []byte) (err error) {
	if p.checked && crc32.ChecksumIEEE(body) != p.checksum {
		return errors.New("its checksum is wrong")
	}
	size := p.plainSize
	if p.kind == meta.DataPageV2 {
		end := p.repetitionBytes + p.definitionBytes
		if end > min(len(body), size) {
			return errWrongSize
		}
		if err := p.decodeLevels(c, body[:p.repetitionBytes], body[p.repetitionBytes:end]); err != nil {
			return err
		}
		body, size = body[end:], size-end
	}
	if c.codec != meta.Uncompressed && !p.uncompressed {
		compressed := p.bytes
		p.bytes = c.memory.Alloc(size + padding)
		err = decompress(c.codec, p.bytes.Bytes[:size], body)
		compressed.Release()
		if body = p.bytes.Bytes[:size]; err != nil {
			return err
		}
	}
	switch p.kind {
	case meta.DictionaryPage:
		return p.decodePlain(c.memory, c.leaf, body, p.entries)
	case meta.DataPage:
		if body, err = p.cutLevels(c, body); err != nil {
			return err
		}
	}
	return p.values.decode(c.memory, c.leaf, p.encoding, body, p.valuesIn(0, p.entries, c.leaf), c.limits)
}

func (p *page) decodeLevels(c *columnChunk, repetition, definition []byte) (err error) {
	switch most := c.leaf.repeats; {
	case most == 1 && repetition != nil:
		p.rowStarts, err = hybrid{repetition, 1}.rowStarts(c.memory, p.entries)
	case most == 1:
		p.rowStarts = rowStartsOf(c.memory, p.repetition.Bytes)
	case most > 1 && repetition != nil:
		p.repetition = c.memory.Alloc(p.entries)
		err = hybrid{repetition, bits.Len8(most)}.levels(p.repetition.Bytes, most)
	}
	if err != nil {
		return err
	}
	most := c.leaf.defined
	if h := (hybrid{definition, bits.Len8(most)}); most > 0 && definition != nil && !h.constant(p.entries, most) {
		p.definition = c.memory.Alloc(p.entries)
		return h.levels(p.definition.Bytes, most)
	}
	return nil
}

// cutLevels decodes the levels at the start of a version 1 page, and returns the rest.
func (p *page) cutLevels(c *columnChunk, body []byte) (_ []byte, err error) {
	cut := func(encoding meta.Encoding, most byte, into *mem.Buffer) (runs []byte) {
		switch {
		case most == 0 || err != nil:
		case encoding == meta.RLE:
			runs, body, err = cutSized(body)
		case encoding == meta.BitPacked:
			*into = c.memory.Alloc(p.entries)
			body, err = cutOldLevels(into.Bytes, body, most)
		default:
			err = errBadLevel
		}
		return runs
	}
	repetition := cut(p.repetitions, c.leaf.repeats, &p.repetition)
	definition := cut(p.definitions, c.leaf.defined, &p.definition)
	if err != nil {
		return nil, err
	}
	return body, p.decodeLevels(c, repetition, definition)
}

// cutOldLevels reads the deprecated BIT_PACKED encoding, which starts at a byte's highest bit.
func cutOldLevels(dst, src []byte, most byte) (rest []byte, err error) {
	width := bits.Len8(most)
	size := (len(dst)*width + 7) / 8
	if size > len(src) {
		return nil, errTooFew
	}
	for i := range dst {
		dst[i] = 0
		for bit := i * width; bit < (i+1)*width; bit++ {
			dst[i] = dst[i]<<1 | src[bit/8]>>(7-bit%8)&1
		}
		if dst[i] > most {
			return nil, errBadLevel
		}
	}
	return src[size:], nil
}

// valuesIn counts the entries from i to j that are values.
func (p *page) valuesIn(i, j int, l *leaf) int {
	if !p.definition.Present() {
		return j - i
	}
	return bytes.Count(p.definition.Bytes[i:j], []byte{l.defined})
}

// entryOf returns the entry at which a row of the group starts: 0 for one that started in an
// earlier page, and the end for one that starts in a later page.
func (p *page) entryOf(row int64) int {
	n := row - p.first
	switch {
	case n < 0:
		return 0
	case n >= int64(p.rows):
		return p.entries
	case p.rowStarts.Present():
		return int(mem.View[int32](p.rowStarts)[n])
	case !p.repetition.Present():
		return int(n)
	}
	const stride = 4096
	at, levels := 0, p.repetition.Bytes
	for ; at+stride < len(levels); at += stride {
		starts := int64(bytes.Count(levels[at:at+stride], []byte{0}))
		if starts > n {
			break
		}
		n -= starts
	}
	for ; n >= 0; n-- {
		at += bytes.IndexByte(levels[at:], 0) + 1
	}
	return at - 1
}
