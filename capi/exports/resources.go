package exports

// #include "program.h"
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// resources counts the users of what the program has lent to a dataset: its memory and its functions.
// Nodes cannot do the counting, since a rewrite may replace one while its callbacks are still in use.
type resources struct {
	hasFunctions bool // Here or in an input. Fixed once the dataset is built.

	refs    atomic.Int32
	mu      sync.Mutex
	returns []func()
}

func (l *resources) retain() *resources {
	l.refs.Add(1)
	return l
}

// tryRetain takes another reference, unless the last has gone.
func (l *resources) tryRetain() bool {
	for refs := l.refs.Load(); refs > 0; refs = l.refs.Load() {
		if l.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

// onRelease adds to what the last release does. The latest addition runs first.
func (l *resources) onRelease(giveBack func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.returns = append(l.returns, giveBack)
}

// include takes over a reference to the resources of an input.
func (l *resources) include(input *resources) {
	l.hasFunctions = l.hasFunctions || input.hasFunctions
	l.onRelease(input.release)
}

func (l *resources) release() {
	if l.refs.Add(-1) == 0 {
		for _, giveBack := range slices.Backward(l.returns) {
			giveBack()
		}
	}
}

// releaseIfSet releases one of Arrow's structs.
func releaseIfSet[T any](release *[0]byte, what *T) {
	if release != nil {
		C.run_release(unsafe.Pointer(release), C.uintptr_t(uintptr(unsafe.Pointer(what))))
	}
}

// allocate returns a zero struct in C memory, where the program may keep pointers to it.
func allocate[T any]() *T {
	made := (*T)(C.malloc(C.size_t(unsafe.Sizeof(*new(T)))))
	zero(made)
	return made
}

// duplicate copies a struct of the program's to C memory. It goes as bytes, so that Go never sees
// its pointers.
func duplicate[T any](original *T) *T {
	made := allocate[T]()
	copy(bytesOf(made), bytesOf(original))
	return made
}

func free[T any](allocated *T) { C.free(unsafe.Pointer(allocated)) }

//export datasetOnRelease
func datasetOnRelease(handle C.hr_dataset, release unsafe.Pointer, context C.uintptr_t) C.hr_status {
	return withDataset(handle, nil, func(d dataset) error {
		if release == nil {
			return errNull
		}
		d.resources.onRelease(func() { C.run_release(release, context) })
		return nil
	})
}
