package parquet

import (
	"math/bits"

	"headrace/arrowio/mem"
)

// A column inside just one list has repetition levels that only say where rows start. They are kept
// as the numbers of those entries, so that a long list costs no more than a short one.

// rowStarts returns, as int32 values, where the zeros are among the first n values of one bit.
// The caller releases out, even on an error.
func (h hybrid) rowStarts(a *mem.Account, n int) (out mem.Buffer, _ error) {
	out, starts := mem.Make[int32](a, min(n, len(h.data)))
	found := 0
	for at := 0; at < n; {
		r, err := h.next()
		count := min(r.count, n-at)
		switch {
		case err != nil:
			return out, err
		case r.value > 1:
			return out, errBadLevel
		case r.value == 0 && found+count > len(starts):
			out = out.Resize(a, 4*min(2*(found+count), n))
			starts = mem.View[int32](out)
		}
		for i := 0; r.value == 0 && i < count; i += 8 {
			zeros := byte(0xff) >> max(i+8-count, 0)
			if r.packed != nil {
				zeros &^= r.packed[i/8]
			}
			for ; zeros != 0; zeros &= zeros - 1 {
				starts[found] = int32(at + i + bits.TrailingZeros8(zeros))
				found++
			}
		}
		at += count
	}
	out.Bytes = out.Bytes[:4*found]
	return out, nil
}

// rowStartsOf is rowStarts for levels that have a byte each.
func rowStartsOf(a *mem.Account, repetition []byte) mem.Buffer {
	var starts []int32
	for entry, level := range repetition {
		if level == 0 {
			starts = append(starts, int32(entry))
		}
	}
	return mem.Copy(a, starts)
}

// joinRowStarts returns the entry at which each of rows first to end starts, counted from the
// first range's, and then the number of entries.
func joinRowStarts(a *mem.Account, ranges []pageRange, first, end int64) mem.Buffer {
	out, starts := mem.Make[int64](a, int(end-first)+1)
	starts, entries := starts[:0], 0
	for _, p := range ranges {
		within := func(row int64) int64 { return min(max(row-p.first, 0), int64(p.rows)) }
		for _, start := range mem.View[int32](p.rowStarts)[within(first):within(end)] {
			starts = append(starts, int64(entries+int(start)-p.from))
		}
		entries += p.to - p.from
	}
	starts = append(starts, int64(entries))
	out.Bytes = out.Bytes[:8*len(starts)]
	return out
}
