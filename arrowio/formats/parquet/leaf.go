package parquet

import (
	"bytes"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A leafRows is what one leaf has for a block's rows: its column, and the levels that say how that
// is nested.
type leafRows struct {
	levels
	column  column.Column
	entries int
	bounds  mem.Buffer // Inside one list: the entry at which each row starts, and then the end.
}

func (r *leafRows) release() {
	r.levels.release()
	r.bounds.Release()
	r.column.Release()
}

// A pageRange is the part of a page that some rows cover.
type pageRange struct {
	*page
	from, to     int // Entries.
	skip, amount int // Values.
}

// read copies rows first to end out of the pages that hold them. The caller releases out, even on an error.
func (c *columnChunk) read(claimer mem.Claimer, out *leafRows, pages []*page, first, end int64) (err error) {
	ranges, count := make([]pageRange, len(pages)), 0
	for i, p := range pages {
		from, to := p.entryOf(first), p.entryOf(end)
		ranges[i] = pageRange{p, from, to, p.valuesIn(0, from, c.leaf), p.valuesIn(from, to, c.leaf)}
		out.entries, count = out.entries+to-from, count+ranges[i].amount
	}
	if c.leaf.repeats == 1 {
		out.bounds = joinRowStarts(c.memory, ranges, first, end)
	} else if !c.flat() {
		out.repetition = joinLevels(c.memory, ranges, out.entries, 0, func(p *page) mem.Buffer { return p.repetition })
	}
	slots := count
	if count < out.entries {
		out.definition = joinLevels(c.memory, ranges, out.entries, c.leaf.defined, func(p *page) mem.Buffer { return p.definition })
		slots = out.entries
		for level := range c.leaf.present {
			slots -= bytes.Count(out.definition.Bytes, []byte{level})
		}
	}
	out.column = column.Column{Type: c.leaf.typ, Len: slots}
	if slots > count {
		out.column.Valid = c.leaf.validity(c.memory, out.definition.Bytes, slots)
	}
	if c.leaf.physical == meta.ByteArray {
		err = c.readByteArrays(claimer, &out.column, ranges, count)
	} else if err = claimer.Claim(slots * c.leaf.width); err == nil {
		err = c.readFixed(&out.column, ranges, count)
	}
	if err != nil {
		return err
	}
	return c.leaf.interpret(c.memory, &out.column)
}

func joinLevels(a *mem.Account, ranges []pageRange, n int, otherwise byte, of func(*page) mem.Buffer) mem.Buffer {
	if len(ranges) == 1 {
		return of(ranges[0].page).Slice(ranges[0].from, ranges[0].to)
	}
	out := a.Alloc(n)
	rest := out.Bytes
	for _, p := range ranges {
		if part := rest[:p.to-p.from]; of(p.page).Present() {
			copy(part, of(p.page).Bytes[p.from:])
		} else {
			fill(part, otherwise)
		}
		rest = rest[p.to-p.from:]
	}
	return out
}

func bit(set bool) (b byte) {
	if set {
		b = 1
	}
	return b
}

// validity returns a byte for each slot. The loop has no branch, since nulls are often at random.
func (l *leaf) validity(a *mem.Account, definition []byte, slots int) mem.Buffer {
	out := a.Alloc(slots + 1)
	valid, at, present, defined := out.Bytes, 0, l.present, l.defined
	for _, level := range definition {
		valid[at] = bit(level == defined)
		at += int(bit(level >= present))
	}
	out.Bytes = valid[:slots]
	return out
}

// readFixed gives out the values as they are stored, with zeros for nulls.
func (c *columnChunk) readFixed(out *column.Column, ranges []pageRange, count int) error {
	width := c.leaf.width
	out.Data = c.memory.Alloc(out.Len * width)
	rest := out.Data.Bytes
	for _, p := range ranges {
		if p.amount == 0 {
			continue
		}
		if err := p.copyFixed(rest[:p.amount*width], p.skip, width, c.dictionary); err != nil {
			return p.explain(err)
		}
		rest = rest[p.amount*width:]
	}
	switch data, valid := out.Data.Bytes, out.Valid.Bytes; {
	case count == out.Len:
	case width == 1:
		spread(data, valid, count)
	case width == 4:
		spread(unsafecast.Slice[uint32](data), valid, count)
	case width == 8:
		spread(unsafecast.Slice[uint64](data), valid, count)
	default:
		for slot := out.Len - 1; slot >= count; slot-- {
			if to := data[slot*width:][:width]; valid[slot] == 0 {
				clear(to)
			} else {
				count--
				copy(to, data[count*width:])
			}
		}
	}
	return nil
}

// spread moves the first count values to the valid slots, from the last backwards.
func spread[T uint8 | uint32 | uint64](values []T, valid []byte, count int) {
	for slot := len(valid) - 1; slot >= count; slot-- {
		count -= int(valid[slot])
		values[slot] = values[count] & -T(valid[slot])
	}
}

func (c *columnChunk) readByteArrays(claimer mem.Claimer, out *column.Column, ranges []pageRange, count int) (err error) {
	buffer, spans := mem.Make[span](c.memory, count)
	defer buffer.Release()
	sources, total, rest := make([][]byte, len(ranges)), int64(0), spans
	for i, p := range ranges {
		if p.amount == 0 {
			continue
		}
		if sources[i], err = p.copySpans(rest[:p.amount], p.skip, c.dictionary); err != nil {
			return p.explain(err)
		}
		size := int64(0)
		for _, s := range rest[:p.amount] {
			size += int64(s.size)
		}
		if err := c.limits.allow("a page", size); err != nil {
			return err
		}
		total, rest = total+size, rest[p.amount:]
	}
	if err := claimer.Claim(int(total)); err != nil {
		return err
	}

	var offsets []int64
	out.Offsets, offsets = mem.Make[int64](c.memory, out.Len+1)
	out.Data = c.memory.Alloc(int(total) + shortValue)
	data, at := out.Data.Bytes, int64(0)
	out.Data.Bytes, offsets[0] = data[:total], 0
	ends := offsets[1:]
	for i, p := range ranges {
		at = copyValues(data, at, ends[:p.amount], sources[i], spans)
		ends, spans = ends[p.amount:], spans[p.amount:]
	}
	for slot := out.Len; slot > count; slot-- {
		offsets[slot] = offsets[count]
		count -= int(out.Valid.Bytes[slot-1])
	}
	return nil
}

// A value of up to shortValue bytes is moved as that many, which needs no call.
const shortValue = 32

func copyValues(dst []byte, at int64, ends []int64, src []byte, spans []span) int64 {
	src = src[:cap(src)]
	for i, s := range spans[:len(ends)] {
		if s.size <= shortValue {
			value := [shortValue]byte(src[s.start:])
			*(*[shortValue]byte)(dst[at:]) = value
		} else {
			copy(dst[at:], s.of(src))
		}
		at += int64(s.size)
		ends[i] = at
	}
	return at
}
