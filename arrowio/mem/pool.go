// Package mem provides the pooled, 64-byte aligned C memory in which all columns live.
//
// Go's collector cannot see this memory, so buffers are counted by reference and charged to an
// Account. A block that stays idle from one sweep to the next goes back to the system.
package mem

// #include "pool.h"
//
// typedef struct { void *data; size_t capacity; } allocation;
// static allocation allocate(size_t size, _Bool pinned, size_t max_idle) { allocation t; t.data = pool_alloc(size, pinned, max_idle, &t.capacity); return t; }
import "C"

import (
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"
)

// Touching fresh memory can cost more than an epoch's work on it, so the pool keeps its blocks through
// a pause, such as for validation or a checkpoint: a sweep is put off unless the pool has been in use
// for two intervals running.
const (
	sweepInterval = 5 * time.Second
	maxPostponed  = 11
)

// OutOfMemory is the panic value of an allocation that the system refused.
type OutOfMemory struct{ Bytes int }

func (e OutOfMemory) Error() string {
	return fmt.Sprintf("the system refused an allocation of %d bytes", e.Bytes)
}

var sweeping, used atomic.Bool

// A sweeper decides which intervals end in a sweep.
type sweeper struct {
	wasUsed   bool
	postponed int
	quiet     int // Intervals running without use.
}

func (s *sweeper) due(used bool) bool {
	steady := used && s.wasUsed
	s.wasUsed = used
	if s.quiet++; used {
		s.quiet = 0
	}
	if s.postponed++; steady || s.postponed > maxPostponed || s.quiet > maxPostponed {
		s.postponed = 0
	}
	return s.postponed == 0
}

func allocate(size int, pinned bool, maxIdle int64) (data unsafe.Pointer, capacity int) {
	t := C.allocate(C.size_t(size), C._Bool(pinned), C.size_t(maxIdle))
	if t.data == nil {
		panic(OutOfMemory{size})
	}
	if !used.Load() {
		used.Store(true)
	}
	scheduleSweep()
	return t.data, int(t.capacity)
}

func free(data unsafe.Pointer) { C.pool_free(data) }

func markDelivered(data unsafe.Pointer) {
	(*C.pool_marks)(unsafe.Add(data, -C.POOL_MARKS_BEFORE)).delivered = 1
}

// sweep frees the blocks that have been idle since the last, and returns the bytes of all the others.
func sweep() int { return int(C.pool_sweep()) }

func scheduleSweep() {
	if sweeping.Load() || !sweeping.CompareAndSwap(false, true) {
		return
	}
	var s sweeper
	var tick func()
	tick = func() {
		if s.due(used.Swap(false)) && sweep() == 0 {
			sweeping.Store(false)
			// A block may have been taken just after the sweep, by a thread that found the flag set.
			if !used.Load() || !sweeping.CompareAndSwap(false, true) {
				return
			}
		}
		time.AfterFunc(sweepInterval, tick)
	}
	time.AfterFunc(sweepInterval, tick)
}

// Usage returns the bytes of the whole process's blocks that are in use, and kept for reuse.
func Usage() (live, idle int64) {
	var l, i C.size_t
	C.pool_usage(&l, &i)
	return int64(l), int64(i)
}

// FreeFunction returns the C function, void (*)(void *), that frees what Detach returned.
func FreeFunction() unsafe.Pointer { return C.pool_free }

// Pin keeps the mapping around address in the pool until Unpin, so that it can be page-locked
// once and reused. Small buffers have no mapping of their own, and give false.
func Pin(address unsafe.Pointer) (base unsafe.Pointer, size int, ok bool) {
	var n C.size_t
	ok = C.pool_pin(address, &base, &n) != 0
	return base, int(n), ok
}

// Unpin undoes one Pin, and reports whether there was one.
func Unpin(base unsafe.Pointer) bool { return C.pool_unpin(base) != 0 }
