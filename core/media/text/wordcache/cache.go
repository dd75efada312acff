// Package wordcache remembers the ids of the words that a thread has encoded.
//
// The table has two entries in each cache line:
//
//	| a word of up to 15 bytes | its size | up to 4 ids, or their place in the arena |
//	| a longer word's hash     | its size | the place in the arena of its ids and its bytes |
//
// A word lies in one of four neighbouring lines, and moves to the front of the first whenever it is found. So nearly
// every look-up is one comparison, in a line that was prefetched some 64 words before. The words that are missing are
// gathered, encoded together, and then slid into their places.
//
// The table starts small and grows up to a limit. After that a new word replaces a neighbour, and a full arena is
// emptied. The ids never depend on the limit, or on what was seen before.
package wordcache

/*
#cgo CFLAGS: -O2 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape wordcache_look_up
#cgo nocallback wordcache_look_up
#cgo noescape wordcache_fill
#cgo nocallback wordcache_fill
#include "table.h"
*/
import "C"

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"
)

// Slack is the room that Append needs beyond the ids that it appends, if it is not to move them.
const Slack = C.WORDCACHE_SLACK

// BestLimit lets a cache hold a million words. More gains little, since the rest are rare.
const BestLimit = 64 << 20

// retainedIDs bounds the room for the ids of misses that a cache keeps between calls.
const retainedIDs = 16 << 10

// useAVX2 chooses the vector loops. Tests turn it off, to compare them with their scalar twins.
var useAVX2 = bool(C.wordcache_has_avx2())

// A Model encodes the words that a cache lacks.
type Model interface {
	// AppendWord appends the ids of a word that is not empty. They must depend on its bytes alone.
	AppendWord(ids []int32, word []byte) ([]int32, error)
}

// A BatchModel is a Model that is quicker on several words at once.
type BatchModel interface {
	// AppendWords appends the ids of the words text[starts[i]:ends[i]], and sets lengths[i] to len(ids) after each.
	AppendWords(ids []int32, text []byte, starts, ends, lengths []int32) ([]int32, error)
}

// A Cache serves one model, on one thread at a time.
type Cache struct {
	limit   int
	table   *table // Nil until the first word, and if the limit has no room for one.
	missed  []int32
	pending bool // The table has entries that wait for their ids.
}

// New returns an empty cache that grows to at most limit bytes.
func New(limit int) *Cache { return &Cache{limit: limit} }

// Bytes returns the memory that the cache holds now.
func (c *Cache) Bytes() int {
	if c.table == nil {
		return 0
	}
	return tableBytes(int(c.table.native.bits))
}

// SetLimit changes the limit. A cache that is larger is emptied.
func (c *Cache) SetLimit(limit int) {
	if c.limit = limit; c.Bytes() > limit {
		c.Release()
	}
}

// Release empties the cache and frees its memory, which is outside Go's heap. It can still be used.
// The memory of a cache that is just dropped is freed after the next collection.
func (c *Cache) Release() {
	if c.table != nil {
		c.table.free()
	}
	*c = Cache{limit: c.limit}
}

// Append appends the ids of the words text[starts[i]:ends[i]]. An empty word has none.
func (c *Cache) Append(ids []int32, text []byte, starts, ends []int32, m Model) (_ []int32, err error) {
	if c.pending { // The model failed or panicked.
		c.Release()
	}
	for len(starts) > 0 && err == nil {
		if c.makeRoom(); c.table == nil {
			return appendEach(ids, text, starts, ends, nil, m)
		}
		t, room, n := c.table, ids[len(ids):cap(ids)], min(len(starts), C.WORDCACHE_BATCH)
		if !C.wordcache_look_up(&t.native, t.batch, first(text), C.size_t(len(text)), ints(starts), ints(ends[:n]),
			C.size_t(n), ints(room), C.size_t(len(room)), C.bool(useAVX2)) {
			c.pending = true
			return ids, errors.New("a word lies outside its text")
		}
		if t.batch.misses == 0 {
			ids = ids[:len(ids)+int(t.batch.ids)]
		} else {
			ids, err = c.fill(ids, text, m)
		}
		if done := int(t.batch.words); done < n {
			ids, n = slices.Grow(ids, int(t.batch.wanted)), done
		}
		starts, ends = starts[n:], ends[n:]
		runtime.KeepAlive(t)
	}
	return ids, err
}

// fill encodes the misses of a look-up, whose hits lie just beyond the end of ids, and appends all in order.
func (c *Cache) fill(ids []int32, text []byte, m Model) (_ []int32, err error) {
	b := c.table.batch
	starts, ends := view(&b.miss_start[0], b.misses), view(&b.miss_end[0], b.misses)
	bounds, missed := view(&b.bounds[0], b.misses+1), c.missed[:0]
	c.pending = true
	if batched, ok := m.(BatchModel); ok {
		missed, err = batched.AppendWords(missed, text, starts, ends, bounds[1:])
	} else {
		missed, err = appendEach(missed, text, starts, ends, bounds[1:], m)
	}
	if err != nil {
		return ids, err
	}
	if missed = slices.Grow(missed, C.WORDCACHE_OVERRUN); cap(missed) <= retainedIDs {
		c.missed = missed
	}
	from, added := len(ids), 0
	for _, miss := range view(&b.gap_miss[0], b.gaps) {
		added += int(bounds[miss+1] - bounds[miss])
	}
	ids = slices.Grow(ids[:from+int(b.ids)], added)[:from+int(b.ids)+added]
	C.wordcache_fill(&c.table.native, b, first(text), ints(missed), ints(ids[from:]), C.size_t(added))
	c.pending = false
	return ids, nil
}

func appendEach(ids []int32, text []byte, starts, ends, lengths []int32, m Model) (_ []int32, err error) {
	for i, start := range starts {
		if start < ends[i] {
			if ids, err = m.AppendWord(ids, text[start:ends[i]]); err != nil {
				break
			}
		}
		if lengths != nil {
			lengths[i] = int32(len(ids))
		}
	}
	return ids, err
}

func first(text []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(text)) }
func ints(s []int32) *C.int32_t    { return (*C.int32_t)(unsafe.SliceData(s)) }

func view(first *C.int32_t, n C.int32_t) []int32 { return unsafe.Slice((*int32)(first), n) }
