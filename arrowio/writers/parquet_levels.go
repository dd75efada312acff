package writers

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

const (
	// valuesAtOnce keeps what is handed to the library in the CPU's cache.
	valuesAtOnce = 4096
	// mostRowBytes keeps a page within the 2 GiB that Parquet can count, and within what our reader takes by default.
	mostRowBytes = 1<<30 - 2*pageBytes
)

var valueBuffers = sync.Pool{New: func() any { return new([]parquet.Value) }}

// A shredder lists one leaf's values with their repetition and definition levels.
type shredder struct {
	levels []column.Column // From the top-level column down to the leaf. They are borrowed.
	number int
	values []parquet.Value
	err    error
}

// write passes a leaf's values in the rows of a top-level column to its writer.
func (l *leaf) write(w *parquet.ColumnWriter, number int, c *column.Column) error {
	buffer := valueBuffers.Get().(*[]parquet.Value)
	s := shredder{levels: []column.Column{storedForm(c)}, number: number, values: (*buffer)[:0]}
	for depth, child := range l.path[1:] {
		s.levels = append(s.levels, storedForm(&s.levels[depth].Children[child]))
	}
	// A flat column needs no walk, unless one of its rows may have to be blamed.
	step, large := 1, c.Size() > mostRowBytes
	if len(s.levels) == 1 && !large && c.Type.Kind != column.Datetime {
		step = valuesAtOnce
	}
	for row := 0; row < c.Len; row += step {
		switch {
		case large && c.SizeOf(row, row+1) > mostRowBytes:
			return &column.RowError{Row: row, Reason: "is about 1 GiB or more, too much for a page of Parquet. Split it into several rows"}
		case step > 1:
			s.addLeaves(row, min(row+step, c.Len), 0, 0, 0)
		default:
			s.add(0, row, 0, 0, 0)
		}
		if s.err != nil {
			return &column.RowError{Row: row, Reason: s.err.Error()}
		} else if len(s.values) >= valuesAtOnce || row+step >= c.Len {
			if _, err := w.WriteRowValues(s.values); err != nil {
				return err
			}
			s.values = s.values[:0]
		}
	}
	if cap(s.values) <= 16*valuesAtOnce {
		clear(s.values[:cap(s.values)]) // They point into the column.
		*buffer = s.values
		valueBuffers.Put(buffer)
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

// add appends the values beneath one row of a level. lists counts those that the level lies within.
func (s *shredder) add(depth, row, repetition, definition, lists int) {
	c, last := &s.levels[depth], len(s.levels)-1
	switch {
	case depth == last:
		s.addLeaves(row, row+1, repetition, definition, lists)
	case c.IsNull(row):
		s.values = append(s.values, parquet.NullValue().Level(repetition, definition, s.number))
	case c.Type.Kind == column.Struct:
		s.add(depth+1, row, repetition, definition+1, lists)
	default:
		from, to := c.Span(row, row+1)
		if from == to {
			s.values = append(s.values, parquet.NullValue().Level(repetition, definition+1, s.number))
		} else if depth+1 == last {
			s.addLeaves(from, to, repetition, definition+2, lists+1)
		} else {
			for item := from; item < to; item, repetition = item+1, lists+1 {
				s.add(depth+1, item, repetition, definition+2, lists+1)
			}
		}
	}
}

// addLeaves appends neighbouring rows of the leaf. Only the first has the given repetition level.
func (s *shredder) addLeaves(from, to, repetition, definition, lists int) {
	c, start := &s.levels[len(s.levels)-1], len(s.values)
	s.values = slices.Grow(s.values, to-from)[:start+to-from]
	out := s.values[start:]
	s.convert(out, c, from, entryLevels{lists, definition + 1, s.number})
	for i := 0; i < len(out) && (c.Valid.Present() || c.Type.Unit != ""); i++ {
		if c.IsNull(from+i) || c.Type.Unit != "" && mem.View[int64](c.Data)[from+i] == column.NotATime {
			out[i] = parquet.NullValue().Level(lists, definition, s.number)
		}
	}
	out[0] = out[0].Level(repetition, out[0].DefinitionLevel(), s.number)
}

// entryLevels are those of a value that is not null, and is not the first of its list.
type entryLevels struct{ repetition, definition, leaf int }

func (l entryLevels) of(v parquet.Value) parquet.Value {
	return v.Level(l.repetition, l.definition, l.leaf)
}

// convert fills out with the leaf's values from a row on, as Parquet stores them.
func (s *shredder) convert(out []parquet.Value, c *column.Column, from int, at entryLevels) {
	switch k, width := c.Type.Kind, c.Type.Kind.Width(); {
	case k == column.Bool:
		convertEach(out, c, from, at, func(v uint8) parquet.Value { return parquet.BooleanValue(v != 0) })
	case k == column.Int8:
		convertNarrow[int8](out, c, from, at)
	case k == column.Uint8:
		convertNarrow[uint8](out, c, from, at)
	case k == column.Int16:
		convertNarrow[int16](out, c, from, at)
	case k == column.Uint16 || k == column.BFloat16:
		convertNarrow[uint16](out, c, from, at)
	case k == column.Int32 || k == column.Uint32:
		convertNarrow[int32](out, c, from, at)
	case k == column.Float32:
		convertEach(out, c, from, at, parquet.FloatValue)
	case k == column.Float64:
		convertEach(out, c, from, at, parquet.DoubleValue)
	case k == column.Datetime && (c.Type.Unit == "D" || c.Type.Unit == "s"):
		s.convertCoarseTimes(out, c, from, at)
	case width == 8:
		convertEach(out, c, from, at, parquet.Int64Value)
	case width > 0:
		for i := range out {
			value := c.Data.Bytes[(from+i)*width:][:width]
			if k.IsDecimal() { // Its highest byte comes first.
				value = slices.Clone(value)
				slices.Reverse(value)
			}
			out[i] = at.of(parquet.FixedLenByteArrayValue(value))
		}
	default:
		for i := range out {
			out[i] = at.of(parquet.ByteArrayValue(c.BytesAt(from + i)))
		}
	}
}

func convertEach[T any](out []parquet.Value, c *column.Column, from int, at entryLevels, value func(T) parquet.Value) {
	for i, v := range mem.View[T](c.Data)[from:][:len(out)] {
		out[i] = at.of(value(v))
	}
}

func convertNarrow[T int8 | uint8 | int16 | uint16 | int32](out []parquet.Value, c *column.Column, from int, at entryLevels) {
	for i, v := range mem.View[T](c.Data)[from:][:len(out)] {
		out[i] = at.of(parquet.Int32Value(int32(v)))
	}
}

// convertCoarseTimes stores days in 32 bits, and seconds as milliseconds.
func (s *shredder) convertCoarseTimes(out []parquet.Value, c *column.Column, from int, at entryLevels) {
	for i, v := range mem.View[int64](c.Data)[from:][:len(out)] {
		most := int64(math.MaxInt32)
		if out[i] = at.of(parquet.Int32Value(int32(v))); c.Type.Unit == "s" {
			out[i], most = at.of(parquet.Int64Value(v*1000)), math.MaxInt64/1000
		}
		if (v > most || v < -most) && v != column.NotATime && !c.IsNull(from+i) {
			s.err = fmt.Errorf("holds the %s %d, which is beyond Parquet's dates. Cast it to int64", c.Type, v)
		}
	}
}
