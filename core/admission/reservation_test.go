package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"headrace/arrowio/mem"
)

func TestReservationsShareTheLimitButSharedBuffersCountOnce(t *testing.T) {
	c := &Controller{Memory: &mem.Account{}, MemoryLimit: 1024}
	cache, window := c.Reserve(), c.Reserve()
	shared := c.Memory.Alloc(768)
	defer shared.Release()
	assert.True(t, cache.Grow(768))
	assert.EqualValues(t, 256, window.Room())
	assert.True(t, window.Grow(768))

	own := c.Memory.Alloc(512)
	assert.False(t, window.Grow(1))
	own.Release()
	window.Clear()
	assert.EqualValues(t, 1024, cache.Room())
	assert.True(t, cache.Grow(256))
	assert.False(t, cache.Grow(1))
}
