package mem

import (
	"sync/atomic"
	"unsafe"
)

// Make allocates n values, and returns them with their buffer. T must hold no pointers.
func Make[T any](a *Account, n int) (Buffer, []T) {
	b := a.Alloc(n * int(unsafe.Sizeof(*new(T))))
	return b, View[T](b)
}

// Copy returns a buffer that holds a copy of values.
func Copy[T any](a *Account, values []T) Buffer {
	b, dst := Make[T](a, len(values))
	copy(dst, values)
	return b
}

type block struct {
	refs     atomic.Int32
	data     unsafe.Pointer
	capacity int
	account  *Account
	end      func() // Set for a lease, which has no memory of its own.
}

// A Buffer is one reference to some bytes of a block. Once it is shared, nobody writes to the
// bytes that another holder can see. The zero Buffer is absent, and its methods do nothing.
type Buffer struct {
	Bytes []byte
	block *block
}

// Borrow wraps memory that its owner keeps alive. Retain and Release ignore it.
func Borrow[T any](values []T) Buffer {
	size := len(values) * int(unsafe.Sizeof(*new(T)))
	return Buffer{Bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size)}
}

// Lease returns an empty buffer that calls end once its last reference is released.
func Lease(end func()) Buffer {
	b := &block{end: end}
	b.refs.Store(1)
	return Buffer{block: b}
}

// Over returns another reference to a lease, which shows bytes that the lease keeps alive.
func (b Buffer) Over(bytes []byte) Buffer {
	b.Bytes = bytes
	return b.Retain()
}

// View returns a buffer's bytes as values.
func View[T any](b Buffer) []T {
	n := len(b.Bytes) / int(unsafe.Sizeof(*new(T)))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b.Bytes))), n)
}

// Present reports whether b is other than the zero Buffer.
func (b Buffer) Present() bool { return b.Bytes != nil }

// Retain returns another reference.
func (b Buffer) Retain() Buffer {
	if b.block != nil {
		b.block.refs.Add(1)
	}
	return b
}

// Release drops this reference.
func (b Buffer) Release() {
	if b.block == nil {
		return
	}
	switch refs := b.block.refs.Add(-1); {
	case refs == 0 && b.block.end != nil:
		b.block.end()
	case refs == 0 && b.block.data != nil:
		b.block.account.charge(-int64(b.block.capacity))
		free(b.block.data)
	case refs <= 0:
		panic("mem: a buffer was released twice")
	}
}

// Slice returns another reference, to bytes i to j. A slice of an absent buffer is absent.
func (b Buffer) Slice(i, j int) Buffer {
	if b.Present() {
		b.Bytes = b.Bytes[i:j]
	}
	return b.Retain()
}

// Resize changes the length of a buffer that is being filled, and moves it if it must.
// It consumes b, which may be absent.
func (b Buffer) Resize(a *Account, size int) Buffer {
	if b.block != nil && size <= cap(b.Bytes) {
		b.Bytes = b.Bytes[:size]
		return b
	}
	grown := a.Alloc(max(size, 2*len(b.Bytes)))
	copy(grown.Bytes, b.Bytes)
	b.Release()
	grown.Bytes = grown.Bytes[:size]
	return grown
}

// Extend returns b lengthened over next, if next follows it in the same block.
// It takes no reference.
func (b Buffer) Extend(next Buffer) (Buffer, bool) {
	if b.block == nil || b.block != next.block || b.address()+uintptr(len(b.Bytes)) != next.address() {
		return b, false
	}
	b.Bytes = b.Bytes[:len(b.Bytes)+len(next.Bytes)]
	return b, true
}

func (b Buffer) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes))) }

// Exclusive reports whether b can be given away as it is: it is absent, or it is the only
// reference to its block, starts it, and is not a small slice that pins a large block.
func (b Buffer) Exclusive() bool {
	if b.block == nil {
		return !b.Present()
	}
	return b.block.refs.Load() == 1 && b.address() == uintptr(b.block.data) &&
		b.block.capacity <= 2*len(b.Bytes)+4096
}

// A Handover gives the blocks of one batch to C, which frees them through FreeFunction. The zero value is ready.
//
// The blocks have mostly left the CPU's cache, and an atomic write would wait for each in turn. So the
// account is settled once, by End.
type Handover struct {
	account *Account
	bytes   int64
}

// Detach consumes an exclusive buffer, and returns its block.
func (h *Handover) Detach(b Buffer) unsafe.Pointer {
	if b.block == nil || b.block.refs.Load() != 1 || b.block.data == nil {
		panic("mem: a shared buffer was detached")
	}
	if b.block.account != h.account {
		h.End()
		h.account = b.block.account
	}
	data := b.block.data
	h.bytes, b.block.data = h.bytes+int64(b.block.capacity), nil
	if h.account.root().PreferPinned { // Any other block is marked if it is ever pinned.
		markDelivered(data)
	}
	return data
}

// End stops counting the detached blocks against their accounts.
func (h *Handover) End() {
	h.account.charge(-h.bytes)
	h.bytes = 0
}
