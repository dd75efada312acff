package summary

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// statistics are those of one column.
type statistics struct {
	mu   sync.Mutex
	name string
	item *column.Type

	count, nulls int64
	lengths      span[int64] // Of the outermost list or tensor.

	signed     span[int64] // Also booleans and times.
	unsigned   span[uint64]
	floats     span[float64]
	moments    moments
	vocabulary vocabulary // nil if the type has none, or it has been given up.
}

// A span is the least and the greatest of some values.
type span[T int64 | uint64 | float64] struct {
	low, high T
	any       bool
}

func (s *span[T]) add(x T) {
	if !s.any {
		*s = span[T]{x, x, true}
	} else if x < s.low {
		s.low = x
	} else if x > s.high {
		s.high = x
	}
}

func hasVocabulary(t *column.Type) bool {
	return t.Kind.Integer() || t.Kind == column.Bytes || t.Kind == column.String && !t.JSON
}

func (s *Summary) newStatistics(name string, item *column.Type) *statistics {
	c := &statistics{name: name, item: item}
	b := budget{account: s.account, reserve: s.reserve, most: s.maxVocabulary}
	switch {
	case !hasVocabulary(item) || s.maxVocabulary == 0:
	case item.Kind.Integer():
		c.vocabulary = integerKinds[item.Kind].newVocabulary(b)
	default:
		c.vocabulary = newTextCounts(b, item.Kind == column.String)
	}
	return c
}

func (s *statistics) dropVocabulary() {
	if s.vocabulary != nil {
		s.vocabulary.release()
		s.vocabulary = nil
	}
}

// descend follows a leaf's path. A null dict or list counts as one null, whatever lies beneath it.
func (s *statistics) descend(a *mem.Account, c *column.Column, path []int, outermost bool) error {
	if c.Type.Kind != column.Struct && c.Type.Elem == nil {
		return s.addItems(a, c)
	}
	if nulls := c.Nulls(); nulls > 0 {
		present := withoutNulls(a, c)
		defer present.Release()
		s.nulls, c = s.nulls+int64(nulls), &present
	}
	if c.Type.Kind == column.Struct {
		return s.descend(a, &c.Children[path[0]], path[1:], outermost)
	}
	var axes []int
	for row := 0; outermost && row < c.Len; row++ {
		axes = c.AxesAt(row, axes[:0])
		s.lengths.add(int64(axes[0]))
	}
	items := c.Values()
	defer items.Release()
	return s.descend(a, &items, path, false)
}

func withoutNulls(a *mem.Account, c *column.Column) column.Column {
	picks := make([]column.Pick, 0, c.Len)
	for row, valid := range c.Valid.Bytes {
		if valid != 0 {
			picks = append(picks, column.PickOf(0, row))
		}
	}
	return column.Gather(a, []*column.Column{c}, picks)
}

func (s *statistics) addItems(a *mem.Account, c *column.Column) error {
	before := s.count
	switch c.Type.Kind {
	case column.String, column.Bytes:
		s.count += int64(c.Len - c.Nulls())
	case column.Float32:
		addFloats(s, mem.View[float32](c.Data), c.Valid.Bytes)
	case column.Float64:
		addFloats(s, mem.View[float64](c.Data), c.Valid.Bytes)
	case column.Float16, column.BFloat16:
		addHalves(s, c)
	case column.Decimal, column.WideDecimal:
		floats := column.DecimalsAsFloats(a, c)
		defer floats.Release()
		addFloats(s, mem.View[float64](floats.Data), c.Valid.Bytes)
	default:
		integerKinds[c.Type.Kind].add(s, c)
	}
	s.nulls += int64(c.Len) - (s.count - before)
	if s.vocabulary == nil {
		return nil
	}
	err := s.vocabulary.add(c)
	if err != nil {
		s.dropVocabulary()
	}
	if errors.Is(err, ErrMemory) {
		return fmt.Errorf("the vocabulary of %q %w", s.name, err)
	}
	return nil
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// An integerKind has the functions for a kind that is stored as an integer.
type integerKind struct {
	add           func(*statistics, *column.Column)
	newVocabulary func(budget) vocabulary
}

func storedAs[T integer]() integerKind { return integerKind{addIntegers[T], newIntegerCounts[T]} }

var integerKinds = [...]integerKind{
	column.Int8: storedAs[int8](), column.Int16: storedAs[int16](), column.Int32: storedAs[int32](), column.Int64: storedAs[int64](),
	column.Uint8: storedAs[uint8](), column.Uint16: storedAs[uint16](), column.Uint32: storedAs[uint32](), column.Uint64: storedAs[uint64](),
	column.Bool: storedAs[uint8](), column.Datetime: storedAs[int64](), column.Timedelta: storedAs[int64](),
}

// addIntegers takes NaT for a null.
func addIntegers[T integer](s *statistics, c *column.Column) {
	values, valid := mem.View[T](c.Data), c.Valid.Bytes
	isTime := c.Type.Kind == column.Datetime || c.Type.Kind == column.Timedelta
	var low, high T
	var count int64
	sums := s.moments.integers
	for i, x := range values {
		if valid != nil && valid[i] == 0 || isTime && int64(x) == column.NotATime {
			continue
		} else if count++; count == 1 {
			low, high = x, x
		}
		low, high = min(low, x), max(high, x)
		var sign uint64
		if x < 0 {
			sign = math.MaxUint64
		}
		sums.add(uint64(x)^sign-sign, sign)
	}
	s.count, s.moments.integers = s.count+count, sums
	if count > 0 && c.Type.Kind == column.Uint64 {
		s.unsigned.add(uint64(low))
		s.unsigned.add(uint64(high))
	} else if count > 0 {
		s.signed.add(int64(low))
		s.signed.add(int64(high))
	}
}

// addFloats takes NaN for a null, as fill_null does. An infinity is in the range alone, which then decides the mean.
func addFloats[T float32 | float64](s *statistics, values []T, valid []byte) {
	for i, value := range values {
		if x := float64(value); !math.IsNaN(x) && (valid == nil || valid[i] != 0) {
			s.count++
			s.floats.add(x)
			s.moments.addFloat(x)
		}
	}
}

func addHalves(s *statistics, c *column.Column) {
	wide := make([]float32, c.Len)
	for i, half := range mem.View[uint16](c.Data) {
		switch sign, size := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13; {
		case c.Type.Kind == column.BFloat16:
			wide[i] = math.Float32frombits(uint32(half) << 16)
		case half&0x7c00 == 0x7c00:
			wide[i] = math.Float32frombits(sign | size | 0x7f800000)
		default:
			wide[i] = math.Float32frombits(sign|size) * 0x1p112 // The difference between the exponents' biases.
		}
	}
	addFloats(s, wide, c.Valid.Bytes)
}
