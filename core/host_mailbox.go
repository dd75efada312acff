package core

import (
	"context"
	"sync"
	"time"
)

// A mailbox is a queue with one reader whose writers never block, as the host's threads must not.
type mailbox[T any] struct {
	mu      sync.Mutex
	items   []T
	closed  bool
	arrived signal
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{arrived: newSignal()} }

// put reports false, and leaves the item with the caller, once the mailbox is closed.
func (m *mailbox[T]) put(item T) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.items = append(m.items, item)
		m.arrived.raise()
	}
	return !m.closed
}

func (m *mailbox[T]) poll() (item T, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.items) == 0 {
		return item, false
	}
	return shift(&m.items), true
}

func (m *mailbox[T]) take(ctx context.Context, timeout time.Duration) (item T, err error) {
	item, ok := m.poll()
	if ok {
		return item, nil
	}
	if timeout == 0 && ctx.Err() == nil {
		return item, ErrTimeout
	}
	expired := after(timeout)
	for !ok && err == nil {
		if err = await(ctx, m.arrived, expired); err == nil {
			item, ok = m.poll()
		}
	}
	return item, err
}

// close returns the items that were never taken.
func (m *mailbox[T]) close() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := m.items
	m.items, m.closed = nil, true
	return left
}
