// Package mem provides the pooled, 64-byte aligned C memory in which all columns live.
//
// Go's collector cannot see this memory, so buffers are counted by reference and charged to an
// Account. A block that stays idle for a whole sweep interval goes back to the system.
package mem

// #include "pool.h"
//
// typedef struct { void *data; size_t capacity; } taken;
// static taken take(size_t size, _Bool held) { taken t; t.data = pool_take(size, held, &t.capacity); return t; }
import "C"

import (
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"
)

// Long enough to carry the blocks over a checkpoint or the gap between two epochs.
const sweepInterval = 5 * time.Second

// Exhausted is the panic value of an allocation that the system refused.
type Exhausted struct{ Bytes int }

func (e Exhausted) Error() string {
	return fmt.Sprintf("the system refused an allocation of %d bytes", e.Bytes)
}

var sweeping atomic.Bool

func take(size int, held bool) (data unsafe.Pointer, capacity int) {
	t := C.take(C.size_t(size), C._Bool(held))
	if t.data == nil {
		panic(Exhausted{size})
	}
	scheduleSweep()
	return t.data, int(t.capacity)
}

func give(data unsafe.Pointer) { C.pool_give(data) }

func scheduleSweep() {
	if sweeping.Load() || !sweeping.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(sweepInterval, func() {
		sweeping.Store(false)
		if C.pool_sweep() > 0 {
			scheduleSweep()
		}
	})
}

// Usage returns the bytes of the whole process's blocks that are in use, and kept for reuse.
func Usage() (live, idle int64) {
	var l, i C.size_t
	C.pool_usage(&l, &i)
	return int64(l), int64(i)
}

// GiveFunction returns the C function, void (*)(void *), that frees what Detach returned.
func GiveFunction() unsafe.Pointer { return C.pool_give }

// Hold keeps the mapping around address in the pool until Unhold, so that it can be page-locked
// once and reused. Small buffers have no mapping of their own, and give false.
func Hold(address unsafe.Pointer) (base unsafe.Pointer, size int, ok bool) {
	var n C.size_t
	ok = C.pool_hold(address, &base, &n) != 0
	return base, int(n), ok
}

// Unhold undoes one Hold, and reports whether there was one.
func Unhold(base unsafe.Pointer) bool { return C.pool_unhold(base) != 0 }
