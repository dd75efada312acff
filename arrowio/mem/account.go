package mem

import (
	"math"
	"sync/atomic"
	"unsafe"
)

// An Account counts the bytes that one owner has in use. The zero value is ready.
type Account struct {
	PreferPinned bool // Prefer the blocks that Pin has marked, which no other account gets.

	// PoolLimit, if set, gives the most that the account and the pool's idle blocks should come to. It never
	// refuses an allocation: a new block then replaces idle ones of other sizes.
	PoolLimit func() int64

	// MemoryLimit, if set, is the memory limit. It bounds a single record: see CheckRecordSize.
	MemoryLimit int64

	recordLimits recordLimits
	parent       *Account
	claimer      Claimer
	used, peak   atomic.Int64
}

// A Claimer is asked before a job takes memory that the size of its input does not foretell.
type Claimer interface {
	// Claim returns once so many more bytes may be taken, or else an error, with which the job must
	// end. Negative bytes are given back, which never waits or fails.
	Claim(bytes int) error
}

// Sub returns an account for a part of a's owner, whose bytes count in both. claimer may be nil.
func (a *Account) Sub(claimer Claimer) *Account { return &Account{parent: a, claimer: claimer} }

// Claim implements Claimer. An account without one of its own allows everything.
func (a *Account) Claim(bytes int) error {
	if a.claimer == nil {
		return nil
	}
	return a.claimer.Claim(bytes)
}

// Used returns the bytes charged now.
func (a *Account) Used() int64 { return a.used.Load() }

// Peak returns the most that Used has been.
func (a *Account) Peak() int64 { return a.peak.Load() }

func (a *Account) root() *Account {
	for a.parent != nil {
		a = a.parent
	}
	return a
}

// Charge counts memory that lies outside the pool. Negative bytes are given back.
func (a *Account) Charge(bytes int64) { a.charge(bytes) }

func (a *Account) charge(bytes int64) {
	for ; a != nil; a = a.parent {
		used := a.used.Add(bytes)
		for peak := a.peak.Load(); used > peak && !a.peak.CompareAndSwap(peak, used); {
			peak = a.peak.Load()
		}
	}
}

// Alloc returns size bytes, which are not zeroed. It panics with OutOfMemory if there are none.
func (a *Account) Alloc(size int) Buffer {
	root, maxIdle := a.root(), int64(math.MaxInt64)
	if root.PoolLimit != nil {
		maxIdle = max(root.PoolLimit()-root.Used()-int64(size), 0)
	}
	data, capacity := allocate(size, root.PreferPinned, maxIdle)
	a.charge(int64(capacity))
	b := &block{data: data, capacity: capacity, account: a}
	b.refs.Store(1)
	return Buffer{Bytes: unsafe.Slice((*byte)(data), capacity)[:size], block: b}
}
