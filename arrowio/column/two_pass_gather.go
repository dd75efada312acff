package column

import (
	"iter"
	"slices"

	"headrace/arrowio/mem"
)

// A TwoPassGather gathers the same rows from many columns, in two passes that both stay in the CPU's own
// cache. The first puts the picked rows of each segment of a source in the order in which they are
// wanted, and the second merges those sequences.
type TwoPassGather struct {
	// BypassCache says that the output is more than a cache holds, so it is best written past it.
	BypassCache bool

	starts []int      // Where each segment's sequence begins, and where the last ends.
	sort   mem.Buffer // For each place in the sequences, a row of its segment.
	merge  mem.Buffer // For each pick, a place in the sequences.
}

// The row numbers are read again for every column, so a segment is short enough for 16-bit ones.
const segmentRows = 1 << 15

// NewTwoPassGather prepares n picks, fewer than 2^32, from sources of the given lengths. places yields them
// in blocks, as distinct rows of the sources laid end to end, and may be read twice. The result must
// be released.
func NewTwoPassGather(a *mem.Account, lengths []int, n int, places iter.Seq[[]int64]) *TwoPassGather {
	var counts []int
	total := 0
	for _, length := range lengths {
		for total += length; length > 0; length -= segmentRows {
			counts = append(counts, min(length, segmentRows))
		}
	}
	segments := NewRowFinder(counts)
	if n < total {
		clear(counts)
		for block := range places {
			for _, place := range block {
				segment, _ := segments.Find(place)
				counts[segment]++
			}
		}
	}
	r := &TwoPassGather{starts: make([]int, len(counts)+1), sort: a.Alloc(2 * n), merge: a.Alloc(4 * n)}
	for segment, count := range counts {
		r.starts[segment+1] = r.starts[segment] + count
	}
	next, merge := slices.Clone(r.starts), mem.View[uint32](r.merge)
	for block := range places {
		distribute(mem.View[uint16](r.sort), merge, block, &segments, next)
		merge = merge[len(block):]
	}
	return r
}

// distribute appends each place to its segment's sequence.
func distribute(sort []uint16, merge []uint32, places []int64, segments *RowFinder, next []int) {
	for i, place := range places {
		segment, row := segments.Find(place)
		at := next[segment]
		sort[at], merge[i], next[segment] = uint16(row), uint32(at), at+1
	}
}

// Release frees the row numbers.
func (r *TwoPassGather) Release() {
	r.sort.Release()
	r.merge.Release()
}

// A ColumnGather gathers one column. It is given each source in turn, and must be released.
type ColumnGather struct {
	gather  *TwoPassGather
	account *mem.Account
	typ     *Type
	segment int            // The next source's first.
	buffers []sortedBuffer // If the rows have one width.
	sources []Column       // If not.
}

// A sortedBuffer holds the sequences of one of a column's buffers, from when a source first has that buffer.
type sortedBuffer struct {
	of        func(*Column) *mem.Buffer
	width     int
	sequences mem.Buffer
}

// Begin starts on a column of type t.
func (r *TwoPassGather) Begin(a *mem.Account, t *Type) *ColumnGather {
	x := &ColumnGather{gather: r, account: a, typ: t}
	if width := t.RowWidth(); width > 0 {
		x.buffers = []sortedBuffer{
			{of: func(c *Column) *mem.Buffer { return &c.Flat().Data }, width: width},
			{of: func(c *Column) *mem.Buffer { return &c.Valid }, width: 1},
		}
		if t.FixedShape() {
			x.buffers = append(x.buffers, sortedBuffer{of: func(c *Column) *mem.Buffer { return &c.Flat().Valid }, width: Product(t.Shape)})
		}
	}
	return x
}

// Add consumes the next source. If coming, the one after it, is not nil, it is fetched into the cache.
func (x *ColumnGather) Add(source Column, coming *Column) {
	if x.buffers == nil {
		x.sources = append(x.sources, source)
		return
	}
	defer source.Release()
	for row := 0; row < source.Len; row += segmentRows {
		for i := range x.buffers {
			l := &x.buffers[i]
			var values, next []byte
			if all := l.of(&source); all.Present() {
				values = all.Bytes[row*l.width:]
			}
			if row+segmentRows < source.Len && values != nil {
				next = values[segmentRows*l.width:]
			} else if coming != nil {
				next = l.of(coming).Bytes
			}
			x.addSegment(l, values, next)
		}
		x.segment++
	}
}

// addSegment takes absent values to be a validity in which no row is null.
func (x *ColumnGather) addSegment(l *sortedBuffer, values, coming []byte) {
	all := mem.View[uint16](x.gather.sort)
	first, end := x.gather.starts[x.segment], x.gather.starts[x.segment+1]
	if values != nil && !l.sequences.Present() {
		l.sequences = x.account.Alloc(len(all) * l.width)
		setValid(l.sequences.Bytes[:first*l.width])
	}
	if values != nil {
		takeNear(l.sequences.Bytes[first*l.width:], values, all[first:end], coming, l.width)
	} else if l.sequences.Present() {
		setValid(l.sequences.Bytes[first*l.width : end*l.width])
	}
}

// Finish returns what the function Gather would, cut into columns of the given lengths.
func (x *ColumnGather) Finish(lengths []int) []Column {
	if x.buffers == nil {
		return x.finishJoined(lengths)
	}
	out, parts := make([]Column, len(lengths)), make([][]byte, len(lengths))
	for i, n := range lengths {
		out[i] = Make(x.account, x.typ, n)
	}
	for _, l := range x.buffers {
		if !l.sequences.Present() {
			continue
		}
		for i, n := range lengths {
			into := l.of(&out[i])
			*into = into.Resize(x.account, n*l.width)
			parts[i] = into.Bytes
		}
		takeFar(parts, l.sequences.Bytes, mem.View[uint32](x.gather.merge), x.gather.BypassCache, l.width)
	}
	return out
}

// finishJoined serves every type. Joining reads the sources in order, which is the cheapest way to
// bring them into cache.
func (x *ColumnGather) finishJoined(lengths []int) []Column {
	sort, places := mem.View[uint16](x.gather.sort), mem.View[uint32](x.gather.merge)
	buffer, rows := mem.Make[Pick](x.account, len(sort))
	defer buffer.Release()
	sources, first := make([]*Column, len(x.sources)), 0
	for s := range sources {
		sources[s] = &x.sources[s]
		for row := 0; row < sources[s].Len; row += segmentRows {
			for place := x.gather.starts[x.segment]; place < x.gather.starts[x.segment+1]; place++ {
				rows[place] = PickOf(0, first+row+int(sort[place]))
			}
			x.segment++
		}
		first += sources[s].Len
	}
	whole := Concat(x.account, sources)
	defer whole.Release()
	x.Release()
	out, picks := make([]Column, len(lengths)), make([]Pick, slices.Max(lengths))
	for i, n := range lengths {
		for k, place := range places[:n] {
			picks[k] = rows[place]
		}
		out[i], places = Gather(x.account, []*Column{&whole}, picks[:n]), places[n:]
	}
	return out
}

// Release frees what has been gathered so far. It may be called again.
func (x *ColumnGather) Release() {
	for _, l := range x.buffers {
		l.sequences.Release()
	}
	ReleaseAll(x.sources)
	x.buffers, x.sources = nil, nil
}
