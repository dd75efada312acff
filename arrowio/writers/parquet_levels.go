package writers

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// mostRowBytes keeps a page within the 2 GiB that Parquet can count, and within what our reader takes by default.
const mostRowBytes = 1<<30 - waitingBytes

// A shredder adds one leaf's values to a page, with their repetition and definition levels.
type shredder struct {
	*page
	levels []column.Column // From the top-level column down to the leaf. They are borrowed.
	err    error
}

// add appends the leaf's values in the rows of a top-level column.
func (p *page) add(c *column.Column) *column.RowError {
	s := shredder{page: p, levels: []column.Column{storedForm(c)}}
	for depth, child := range p.path[1:] {
		s.levels = append(s.levels, storedForm(&s.levels[depth].Children[child]))
	}
	// A flat column needs no walk, unless one of its rows may have to be blamed.
	large := c.Size() > mostRowBytes
	if len(s.levels) == 1 && !large && !isCoarseTime(c.Type) {
		s.addLeaves(0, c.Len, 0, 0, 0)
		return nil
	}
	for row := range c.Len {
		if large && c.SizeOf(row, row+1) > mostRowBytes {
			return &column.RowError{Row: row, Reason: "is about 1 GiB or more, too much for a page of Parquet. Split it into several rows"}
		} else if s.addRow(0, row, 0, 0, 0); s.err != nil {
			return &column.RowError{Row: row, Reason: s.err.Error()}
		}
	}
	return nil
}

// storedForm shows a tensor of variable shape as its data and its shape. It takes no reference.
func storedForm(c *column.Column) column.Column {
	if !c.Type.VariableShape() {
		return *c
	}
	t := partsOfTensor(c.Type)
	dims := column.Column{Type: column.Scalar(column.Int32), Len: c.Len * len(c.Type.Shape), Data: c.Dims}
	return column.Column{Type: t, Len: c.Len, Valid: c.Valid, Children: []column.Column{
		{Type: t.Fields[0].Type, Len: c.Len, Offsets: c.Offsets, Children: c.Children},
		{Type: t.Fields[1].Type, Len: c.Len, Children: []column.Column{dims}},
	}}
}

// addRow appends the values beneath one row of a level. lists counts those that the level lies within.
func (s *shredder) addRow(depth, row, repetition, definition, lists int) {
	c, last := &s.levels[depth], len(s.levels)-1
	switch {
	case depth == last:
		s.addLeaves(row, row+1, repetition, definition, lists)
	case c.IsNull(row):
		s.addLevels(1, repetition, definition, lists)
	case c.Type.Kind == column.Struct:
		s.addRow(depth+1, row, repetition, definition+1, lists)
	default:
		from, to := c.Span(row, row+1)
		if from == to {
			s.addLevels(1, repetition, definition+1, lists)
		} else if depth+1 == last {
			s.addLeaves(from, to, repetition, definition+2, lists+1)
		} else {
			for item := from; item < to; item, repetition = item+1, lists+1 {
				s.addRow(depth+1, item, repetition, definition+2, lists+1)
			}
		}
	}
}

// addLeaves appends neighbouring rows of the leaf. Only the first has the given repetition level.
func (s *shredder) addLeaves(from, to, repetition, definition, lists int) {
	c := &s.levels[len(s.levels)-1]
	for ; from < to; repetition = lists {
		if end := firstMissing(c, from, to); end > from {
			s.addLevels(end-from, repetition, definition+1, lists)
			s.addValues(c, from, end)
			from = end
		} else {
			s.addLevels(1, repetition, definition, lists)
			from++
		}
	}
}

// firstMissing returns the first null or NaT among some rows, or else their end.
func firstMissing(c *column.Column, from, to int) int {
	isTime := c.Type.Unit != ""
	for row := from; row < to && (isTime || c.Valid.Present()); row++ {
		if c.IsNull(row) || isTime && mem.View[int64](c.Data)[row] == column.NotATime {
			return row
		}
	}
	return to
}

// addLevels appends n entries. The first has the given repetition level, and the others continue its list.
func (p *page) addLevels(n, repetition, definition, lists int) {
	if p.mostRepetition > 0 {
		p.repetitions = appendRepeated(append(p.repetitions, byte(repetition)), byte(lists), n-1)
	}
	if p.definitions = appendRepeated(p.definitions, byte(definition), n); definition < p.mostDefinition {
		p.nulls += n
	}
}

func appendRepeated(to []byte, value byte, n int) []byte {
	if n == 0 {
		return to
	}
	start := len(to)
	to = append(slices.Grow(to, n), value)
	for len(to)-start < n {
		to = append(to, to[start:][:min(len(to)-start, n-(len(to)-start))]...)
	}
	return to
}

// addValues appends rows of the leaf, none of which is missing.
func (s *shredder) addValues(c *column.Column, from, to int) {
	switch width := c.Type.Kind.Width(); {
	case isCoarseTime(c.Type):
		s.addCoarseTimes(c.Type, mem.View[int64](c.Data)[from:to])
	case c.Type.Kind.IsDecimal(): // Its highest byte comes first.
		for value := range slices.Chunk(c.Data.Bytes[from*width:to*width], width) {
			s.values = append(s.values, value...)
			slices.Reverse(s.values[len(s.values)-width:])
		}
	case width > 0:
		s.values = append(s.values, c.Data.Bytes[from*width:to*width]...)
	default:
		for row := from; row < to; row++ {
			value := c.BytesAt(row)
			s.values = append(binary.LittleEndian.AppendUint32(s.values, uint32(len(value))), value...)
		}
	}
}

func isCoarseTime(t *column.Type) bool {
	return t.Kind == column.Datetime && (t.Unit == "D" || t.Unit == "s")
}

// addCoarseTimes stores days in 32 bits, and seconds as milliseconds.
func (s *shredder) addCoarseTimes(t *column.Type, times []int64) {
	for _, v := range times {
		most := int64(math.MaxInt32)
		if t.Unit == "D" {
			s.values = binary.LittleEndian.AppendUint32(s.values, uint32(v))
		} else {
			s.values, most = binary.LittleEndian.AppendUint64(s.values, uint64(v*1000)), math.MaxInt64/1000
		}
		if v > most || v < -most {
			s.err = fmt.Errorf("holds the %s %d, which is beyond Parquet's dates. Cast it to int64", t, v)
		}
	}
}
