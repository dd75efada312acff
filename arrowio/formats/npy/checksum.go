package npy

import (
	"hash/crc32"
	"sync"
	"sync/atomic"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
)

// A checksum is the CRC-32 of an uncompressed member of an .npz. It covers the whole member, so that is
// read through once, before the first of its rows is given, and the verdict lasts as long as the dataset.
type checksum struct {
	name   string
	member indexed.Region
	want   uint32

	mu      sync.Mutex
	checked atomic.Bool
	damage  error
}

// verify returns the member's damage, or why it could not be read. A nil checksum passes.
func (c *checksum) verify(r *indexed.Reader) error {
	if c == nil {
		return nil
	} else if c.checked.Load() {
		return c.damage
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.checked.Load() {
		return c.damage
	}
	sum := crc32.NewIEEE()
	if err := r.CopyTo(sum, c.member); err != nil {
		return err
	}
	if sum.Sum32() != c.want {
		c.damage = formats.Damaged("the array %q fails its CRC-32, so none of its rows can be trusted", c.name)
	}
	c.checked.Store(true)
	return c.damage
}
