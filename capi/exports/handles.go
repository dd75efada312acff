package exports

import (
	"sync"
	"sync/atomic"
)

// One sequence numbers every kind, so a handle of the wrong kind is never found.
var lastHandle atomic.Uint64

// A table gives integer handles to Go values. cgo.Handle would panic on a stale one.
type table[T any] struct {
	kind    string
	mu      sync.RWMutex
	entries map[uint64]T
}

func newTable[T any](kind string) *table[T] { return &table[T]{kind: kind, entries: map[uint64]T{}} }

func (t *table[T]) add(value T) uint64 {
	handle := lastHandle.Add(1)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries[handle] = value
	return handle
}

func (t *table[T]) find(handle uint64) (T, error) {
	value, ok := t.entries[handle]
	if !ok {
		return value, invalid("%d is not the handle of a live %s", handle, t.kind)
	}
	return value, nil
}

func (t *table[T]) get(handle uint64) (T, error) {
	return t.getWith(handle, func(value T) T { return value })
}

// getWith returns keep's result, which is taken before any other thread can remove the handle.
func (t *table[T]) getWith(handle uint64, keep func(T) T) (T, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, err := t.find(handle)
	if err != nil {
		return value, err
	}
	return keep(value), nil
}

func (t *table[T]) remove(handle uint64) (T, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.entries, handle)
	return t.find(handle)
}
