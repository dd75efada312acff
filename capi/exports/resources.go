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

func (r *resources) retain() *resources {
	r.refs.Add(1)
	return r
}

// tryRetain takes another reference, unless the last has gone.
func (r *resources) tryRetain() bool {
	for refs := r.refs.Load(); refs > 0; refs = r.refs.Load() {
		if r.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

// onRelease adds to what the last release does. The latest addition runs first.
func (r *resources) onRelease(giveBack func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.returns = append(r.returns, giveBack)
}

// include takes over a reference to the resources of an input.
func (r *resources) include(input *resources) {
	r.hasFunctions = r.hasFunctions || input.hasFunctions
	r.onRelease(input.release)
}

func (r *resources) release() {
	if r.refs.Add(-1) == 0 {
		for _, giveBack := range slices.Backward(r.returns) {
			giveBack()
		}
	}
}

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
