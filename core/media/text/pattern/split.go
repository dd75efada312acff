package pattern

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape split_with
#cgo nocallback split_with
#cgo noescape piece_size
#cgo nocallback piece_size
#include "rules.h"

static size_t split_with(int kernel, pattern_rule rule, const uint8_t *text, int32_t at, const int32_t *limits,
                         size_t limit_count, int32_t *ends, size_t room) {
  pattern_splitter *split = pattern_split_scalar;
#ifdef __x86_64__
  if (kernel != PATTERN_SCALAR) split = kernel == PATTERN_AVX2 ? pattern_split_avx2 : pattern_split_avx512;
#elif defined(__aarch64__)
  if (kernel == PATTERN_NEON) split = pattern_split_neon;
#endif
  return split(rule, text, at, limits, limit_count, ends, room);
}

// Negative for a piece that is no match.
static ptrdiff_t piece_size(pattern_rule rule, const uint8_t *text, size_t size) {
  const uint8_t *end = pattern_match(rule, text, text + size);
  return end > text ? end - text : text - pattern_search(rule, text, text + size);
}
*/
import "C"

import (
	"slices"
	"sync"
)

// kernel readies the table of classes, and returns the splitter to use. Tests replace it, to compare them all.
var kernel = sync.OnceValue(func() int { return int(C.pattern_init()) })

// Piece returns the end of the piece that starts at an offset, and whether it is a match.
func (p Pattern) Piece(text []byte, at int) (end int, matched bool) {
	kernel()
	size := int(C.piece_size(known[p].rule, (*C.uint8_t)(&text[at]), C.size_t(len(text)-at)))
	return at + max(size, -size), size > 0
}

// AppendEnds appends the end of each piece of a text, plus base.
func (p Pattern) AppendEnds(ends []int32, text []byte, base int) []int32 {
	first, limits := len(ends), []int32{int32(len(text))}
	for at := int32(0); at < limits[0]; at = ends[len(ends)-1] {
		ends = p.fill(slices.Grow(ends, 2*C.PATTERN_WINDOW), text, at, limits)
	}
	if base != 0 {
		for i := range ends[first:] {
			ends[first+i] += int32(base)
		}
	}
	return ends
}

// fill appends as many ends as fit, of the pieces from at on. No piece crosses one of the limits.
func (p Pattern) fill(ends []int32, text []byte, at int32, limits []int32) []int32 {
	text, room := text[:limits[len(limits)-1]], ends[len(ends):cap(ends)]
	n := C.split_with(C.int(kernel()), known[p].rule, (*C.uint8_t)(&text[0]), C.int32_t(at),
		(*C.int32_t)(&limits[0]), C.size_t(len(limits)), (*C.int32_t)(&room[0]), C.size_t(len(room)))
	return ends[:len(ends)+int(n)]
}

// piecesAtOnce keeps a run of pieces, their text and their ids in the first level of the CPU's cache.
const piecesAtOnce = 2048

// A Splitter applies patterns in turn, each to the pieces of the one before. It serves one thread at a time.
type Splitter struct {
	patterns []Pattern
	bounds   [][piecesAtOnce]int32
}

// NewSplitter returns a splitter, which with no patterns leaves its input as it is.
func NewSplitter(patterns ...Pattern) *Splitter {
	return &Splitter{patterns, make([][piecesAtOnce]int32, len(patterns))}
}

// Split cuts the pieces text[bounds[i]:bounds[i+1]] further, and passes the result to visit in runs of the same form.
func (s *Splitter) Split(text []byte, bounds []int32, visit func(bounds []int32) error) error {
	return s.split(0, text, bounds, visit)
}

func (s *Splitter) split(level int, text []byte, bounds []int32, visit func([]int32) error) error {
	if level == len(s.patterns) {
		return visit(bounds)
	}
	for at, last := bounds[0], bounds[len(bounds)-1]; at < last; {
		done, _ := slices.BinarySearch(bounds, at+1)
		run := s.patterns[level].fill(append(s.bounds[level][:0], at), text, at, bounds[done:])
		if err := s.split(level+1, text, run, visit); err != nil {
			return err
		}
		at = run[len(run)-1]
	}
	return nil
}
