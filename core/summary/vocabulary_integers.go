package summary

import (
	"cmp"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// integerCounts is a vocabulary in a hash table with linear probing.
type integerCounts[T integer] struct {
	budget
	entries []integerCount[T]
	seed    uint64 // It is random, so that no data is slow every time.
}

// An integerCount is empty if its count is 0.
type integerCount[T integer] struct {
	value T
	count int64
}

func newIntegerCounts[T integer](b budget) vocabulary {
	v := &integerCounts[T]{budget: b, seed: rand.Uint64()}
	newTable(&v.budget, firstEntries, v.moveTo)
	return v
}

// find returns the entry that has x, or else the empty one that should.
func (v *integerCounts[T]) find(x T) *integerCount[T] {
	high, low := bits.Mul64(uint64(x)^v.seed, 0x9e3779b97f4a7c15)
	high, low = bits.Mul64(high^low, 0xd6e8feb86659fd93)
	for at, mask := high^low, uint64(len(v.entries)-1); ; at++ {
		if e := &v.entries[at&mask]; e.value == x || e.count == 0 {
			return e
		}
	}
}

func (v *integerCounts[T]) moveTo(entries []integerCount[T]) {
	old := v.entries
	v.entries = entries
	for _, e := range old {
		if e.count != 0 {
			*v.find(e.value) = e
		}
	}
}

func (v *integerCounts[T]) add(c *column.Column) error {
	for i, x := range mem.View[T](c.Data) {
		if c.IsNull(i) {
			continue
		}
		e := v.find(x)
		if e.value, e.count = x, e.count+1; e.count > 1 {
			continue
		} else if err := countNew(&v.budget, len(v.entries), v.moveTo); err != nil {
			return err
		}
	}
	return nil
}

func (v *integerCounts[T]) sorted() iter.Seq2[[]byte, int64] {
	entries := slices.DeleteFunc(v.entries, func(e integerCount[T]) bool { return e.count == 0 })
	slices.SortFunc(entries, func(x, y integerCount[T]) int {
		return cmp.Or(cmp.Compare(y.count, x.count), cmp.Compare(x.value, y.value))
	})
	return func(yield func([]byte, int64) bool) {
		var text []byte
		for _, e := range entries {
			if e.value < 0 {
				text = strconv.AppendInt(text[:0], int64(e.value), 10)
			} else {
				text = strconv.AppendUint(text[:0], uint64(e.value), 10)
			}
			if !yield(text, e.count) {
				return
			}
		}
	}
}
