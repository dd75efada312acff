package cache

import (
	"sync"

	"headrace/core"
)

// laneCaches holds a copy of a cache for each lane that has been opened.
type laneCaches struct {
	mu       sync.Mutex
	byNumber map[int64]*Cache
}

// inLane returns the cache itself or, in a lane, the copy that keeps that lane's elements.
func (c *Cache) inLane(s *core.Scope) *Cache {
	lane, inLane := s.Lane()
	if !inLane {
		return c
	}
	l := &c.lanes
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byNumber == nil {
		l.byNumber = map[int64]*Cache{}
	}
	if l.byNumber[lane] == nil {
		l.byNumber[lane] = &Cache{
			Path: c.Path, Key: c.Key, Compression: c.Compression, Functions: c.Functions, Function: c.Function,
			disk: diskCache{root: c.disk.root},
		}
	}
	return l.byNumber[lane]
}

func (l *laneCaches) free() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, own := range l.byNumber {
		own.Free()
	}
}
