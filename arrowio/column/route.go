package column

/*
#cgo noescape take_values
#cgo nocallback take_values
#include <stdint.h>
#include <string.h>

static inline __attribute__((always_inline)) void take_of_width(char *dst, const char *src, const uint32_t *rows,
    size_t count, const char *coming, size_t width) {
  enum { GROUP = 8, WRITE_AHEAD = 1024 };
  size_t i = 0;
  for (; i + GROUP <= count; i += GROUP) {
    __builtin_prefetch(coming + i * width, 0, 2);
    __builtin_prefetch(dst + i * width + WRITE_AHEAD, 1);
#pragma GCC unroll 8
    for (size_t k = 0; k < GROUP; k++) memcpy(dst + (i + k) * width, src + rows[i + k] * width, width);
  }
  for (; i < count; i++) memcpy(dst + i * width, src + rows[i] * width, width);
}

// Copies rows of src to dst, and meanwhile fetches as many bytes from coming into the cache.
static void take_values(void *dst, const void *src, const uint32_t *rows, size_t count, const void *coming, size_t width) {
  switch (width) {
    case 1: return take_of_width(dst, src, rows, count, coming, 1);
    case 2: return take_of_width(dst, src, rows, count, coming, 2);
    case 4: return take_of_width(dst, src, rows, count, coming, 4);
    case 8: return take_of_width(dst, src, rows, count, coming, 8);
    case 16: return take_of_width(dst, src, rows, count, coming, 16);
    default: return take_of_width(dst, src, rows, count, coming, width);
  }
}
*/
import "C"

import (
	"slices"
	"unsafe"

	"headrace/arrowio/mem"
)

// A Route gathers the same rows from many columns, in two passes that both stay in the CPU's own
// cache. The first puts each source's picked rows in the order in which they are wanted, and the
// second merges those sequences.
type Route struct {
	picks  []Pick
	starts []int      // Where each source's sequence begins, and where the last ends.
	sort   mem.Buffer // For each place in the sequences, a row of its source.
	merge  mem.Buffer // For each pick, a place in the sequences.
}

// NewRoute prepares picks, which like the rows of each source must be fewer than 2^32.
// The route must be released.
func NewRoute(a *mem.Account, sources int, picks []Pick) *Route {
	r := &Route{picks: picks, starts: make([]int, sources+1)}
	for _, p := range picks {
		r.starts[p.Source()+1]++
	}
	for s := range sources {
		r.starts[s+1] += r.starts[s]
	}
	var sort, merge []uint32
	r.sort, sort = mem.Make[uint32](a, len(picks))
	r.merge, merge = mem.Make[uint32](a, len(picks))
	next := slices.Clone(r.starts)
	for i, p := range picks {
		place := next[p.Source()]
		sort[place], merge[i], next[p.Source()] = uint32(p.Row()), uint32(place), place+1
	}
	return r
}

// Release frees the route.
func (r *Route) Release() {
	r.sort.Release()
	r.merge.Release()
}

// Gather returns what the function Gather would, cut into columns of the given lengths.
// It calls finished as soon as it has no more need of sources.
func (r *Route) Gather(a *mem.Account, sources []*Column, lengths []int, finished func()) []Column {
	t, out := sources[0].Type, make([]Column, len(lengths))
	width := t.RowWidth()
	if width == 0 || slices.ContainsFunc(sources, nullable) {
		return r.gatherJoined(a, sources, lengths, finished)
	}
	sequences := a.Alloc(len(r.picks) * width)
	defer sequences.Release()
	for s, source := range sources {
		rows, coming := mem.View[uint32](r.sort)[r.starts[s]:r.starts[s+1]], sources[min(s+1, len(sources)-1)]
		takeValues(sequences.Bytes[r.starts[s]*width:], source.Flat().Data.Bytes, rows, coming.Flat().Data.Bytes, width)
	}
	finished()
	for i, n := range lengths {
		out[i] = Make(a, t, n)
	}
	places := mem.View[uint32](r.merge)
	for i, n := range lengths {
		coming := &out[min(i+1, len(out)-1)]
		takeValues(out[i].Flat().Data.Bytes, sequences.Bytes, places[:n], coming.Flat().Data.Bytes, width)
		places = places[n:]
	}
	return out
}

// gatherJoined serves every type. Joining reads the sources in order, which is the cheapest way to
// bring them into cache.
func (r *Route) gatherJoined(a *mem.Account, sources []*Column, lengths []int, finished func()) []Column {
	whole, firsts := Concat(a, sources), make([]int, len(sources)+1)
	defer whole.Release()
	for s, source := range sources {
		firsts[s+1] = firsts[s] + source.Len
	}
	finished()
	out, picks, rows := make([]Column, len(lengths)), r.picks, make([]Pick, slices.Max(lengths))
	for i, n := range lengths {
		for k, p := range picks[:n] {
			rows[k] = PickOf(0, firsts[p.Source()]+p.Row())
		}
		out[i], picks = Gather(a, []*Column{&whole}, rows[:n]), picks[n:]
	}
	return out
}

func takeValues(dst, src []byte, rows []uint32, coming []byte, width int) {
	C.take_values(unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src)), (*C.uint32_t)(unsafe.SliceData(rows)),
		C.size_t(len(rows)), unsafe.Pointer(unsafe.SliceData(coming)), C.size_t(width))
}
