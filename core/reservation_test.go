package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReservationsShareTheLimitButSharedBuffersCountOnce(t *testing.T) {
	s := testScope(1)
	s.MemoryLimit = 1024
	cache, window := s.Reserve(), s.Reserve()
	shared := s.Memory.Alloc(768)
	defer shared.Release()
	assert.True(t, cache.Grow(768))
	assert.EqualValues(t, 256, window.Room())
	assert.True(t, window.Grow(768))

	own := s.Memory.Alloc(512)
	assert.False(t, window.Grow(1))
	own.Release()
	window.Clear()
	assert.EqualValues(t, 1024, cache.Room())
	assert.True(t, cache.Grow(256))
	assert.False(t, cache.Grow(1))
}
