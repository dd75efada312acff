package storage

import (
	"context"
	"math/bits"
)

type bufferBytesKey struct{}

// minBufferBytes keeps the cost of a read or a block small beside that of its bytes.
const minBufferBytes = 8 << 10

// WithBufferBytes returns a context for Open, under which a file's buffers and blocks are about a size at
// most. It is for one of very many files that are open at once, and never changes what is read.
func WithBufferBytes(ctx context.Context, size int64) context.Context {
	return context.WithValue(ctx, bufferBytesKey{}, 1<<(bits.Len64(uint64(max(size, minBufferBytes)))-1))
}

// BufferBytes returns the size for a buffer or a block: the usual one, or a power of two that is less.
func (r *Reader) BufferBytes(usual int) int {
	if most, ok := r.ctx.Value(bufferBytesKey{}).(int); ok {
		return min(usual, most)
	}
	return usual
}
