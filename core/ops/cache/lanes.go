package cache

import "headrace/core"

// inLane returns the cache itself or, in a lane, a copy that keeps that lane's elements.
func (c *Cache) inLane(s *core.Scope) *Cache {
	lane, inLane := s.Lane()
	if !inLane {
		return c
	}
	own, _ := c.lanes.LoadOrStore(lane, &Cache{
		Path: c.Path, Key: c.Key, Compression: c.Compression, Functions: c.Functions, Function: c.Function,
		disk: diskCache{root: c.disk.root},
	})
	return own.(*Cache)
}

func (c *Cache) freeLanes() {
	for _, own := range c.lanes.Range {
		own.(*Cache).Free()
	}
}
