package wordcache

// #include "table.h"
import "C"

import (
	"runtime"
	"syscall"
	"unsafe"
)

// A table has 1 << bits entries, and an arena of half their size.
const (
	fewestBits, firstBits, mostBits = 8, 12, 24

	hugePage = 2 << 20
)

// A table has a mapping of its own. It outlives the iterators whose memory is pooled, and it needs huge pages: its
// lines are read in no order, so with small ones most look-ups would wait for a page walk.
type table struct {
	native  C.wordcache_table
	batch   *C.wordcache_batch
	mapping []byte
	cleanup runtime.Cleanup
}

func tableBytes(bits int) int {
	return (C.sizeof_wordcache_entry<<bits)*3/2 + C.sizeof_wordcache_batch
}

// newTable returns nil if the system has no memory for it.
func newTable(bits int) *table {
	size, entries := tableBytes(bits), C.sizeof_wordcache_entry<<bits
	mapping, err := syscall.Mmap(-1, 0, size+hugePage, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil
	}
	used := mapping[-uintptr(unsafe.Pointer(&mapping[0]))%hugePage:][:size]
	// Pages beyond the end are never touched, and a huge one must not reach over them.
	_ = syscall.Madvise(mapping, syscall.MADV_NOHUGEPAGE)
	_ = syscall.Madvise(used[:size/hugePage*hugePage], syscall.MADV_HUGEPAGE)
	// A forked child loads a library of its own, and would only make the parent copy each page that it writes.
	_ = syscall.Madvise(mapping, syscall.MADV_DONTFORK)
	t := &table{mapping: mapping, batch: (*C.wordcache_batch)(unsafe.Pointer(&used[entries*3/2]))}
	t.native = C.wordcache_table{
		entries: (*C.wordcache_entry)(unsafe.Pointer(&used[0])), bits: C.uint32_t(bits),
		arena: (*C.int32_t)(unsafe.Pointer(&used[entries])), arena_size: C.uint32_t(entries / 2 / 4),
	}
	t.cleanup = runtime.AddCleanup(t, unmap, mapping)
	return t
}

func unmap(mapping []byte) { _ = syscall.Munmap(mapping) }

func (t *table) free() {
	t.cleanup.Stop()
	unmap(t.mapping)
}

// makeRoom grows a table that is half full, if the old and the new one fit the limit together.
func (c *Cache) makeRoom() {
	old := c.table
	if old == nil {
		c.table = largestTable(fewestBits, firstBits, c.limit)
		return
	}
	bits, arenaFull := int(old.native.bits), old.native.arena_used > old.native.arena_size/8*7
	if !arenaFull && old.native.used < 1<<bits/2 {
		return
	}
	if t := largestTable(bits+1, min(bits+2, mostBits), c.limit-c.Bytes()); t != nil {
		C.wordcache_move(&t.native, &old.native)
		old.free()
		c.table = t
	} else if arenaFull {
		C.wordcache_empty_arena(&old.native)
	}
}

func largestTable(fewest, most, room int) *table {
	for bits := most; bits >= fewest; bits-- {
		if tableBytes(bits) <= room {
			return newTable(bits)
		}
	}
	return nil
}
