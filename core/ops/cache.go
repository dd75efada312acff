package ops

import (
	"errors"
	"io"
	"sync"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/tune"
)

// Cache keeps its input in memory once a pass over it has finished. The input always runs as
// epoch 0, so a warm and a cold cache give the same data. Its position is the count so far, and
// a cold cache restores by filling up to there.
type Cache struct {
	mu   sync.Mutex
	held *cached
}

type cached struct {
	chunks []*core.Chunk
	places []core.Place // That the chunks' origins are numbered by.
	seed   uint64
}

// Describe implements core.Op.
func (*Cache) Describe(n *core.Node) error {
	if n.Length == core.Infinite {
		return errors.New("its input never ends, so the cache would never fill. Put cache() before repeat()")
	}
	if n.Random {
		n.Warn("cache() follows a random step, so every epoch will repeat the first one's order and draws. " +
			"Move cache() before the random steps, unless that is what you want.")
	}
	n.RandomOrder, n.Cuts = false, nil
	return nil
}

// Open implements core.Op.
func (c *Cache) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var skip, done int64
	if err := at.Read(&skip); err != nil {
		return nil, err
	}
	stream := c.replay(s)
	if stream == nil {
		s.Epoch, s.Pass = 0, 0
		input, err := s.OpenInput(nil)
		if err != nil {
			return nil, err
		}
		stream = &fillStream{cache: c, scope: s, input: input, held: s.Reserve()}
	}
	return skipping(core.Each(stream, func(chunk *core.Chunk, emit core.Emit) error {
		chunk.Mark = core.Counting(done)
		done += int64(chunk.Len())
		emit(chunk)
		return nil
	}), skip), nil
}

// replay returns the stream of a warm cache, or nil.
func (c *Cache) replay(s *core.Scope) core.Stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil || c.held.seed != s.InputSeeds() {
		return nil
	}
	renumber := s.Places.Adopt(c.held.places)
	chunks := make([]*core.Chunk, len(c.held.chunks))
	for i, chunk := range c.held.chunks {
		if chunks[i] = chunk.Retain(); renumber != nil {
			chunks[i].Retag(s.Memory, renumber)
		}
	}
	return core.Listed(chunks...)
}

func (c *Cache) hold(contents *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held != nil {
		core.ReleaseAll(c.held.chunks)
	}
	c.held = contents
}

// Free implements core.Freer.
func (c *Cache) Free() { c.hold(nil) }

// A fillStream keeps its chunks to itself until the input ends, so an abandoned pass leaves nothing.
type fillStream struct {
	cache  *Cache
	scope  *core.Scope
	input  core.Stream
	chunks []*core.Chunk
	held   core.Reservation
}

func (f *fillStream) Next() (*core.Chunk, error) {
	c, err := f.input.Next()
	if errors.Is(err, io.EOF) {
		f.cache.hold(&cached{f.chunks, f.scope.Places.List(), f.scope.InputSeeds()})
		f.chunks = nil
	}
	if err != nil {
		return nil, err
	}
	if c.Mark = nil; c.Fault == nil {
		// A slice would keep the whole of its buffer alive.
		c.Data, c.Tags = column.Own(f.scope.Memory, c.Data), column.Own(f.scope.Memory, c.Tags)
	}
	f.chunks = append(f.chunks, c)
	if !f.held.Grow(c.Size()) {
		return nil, core.Errorf(core.MemoryError, "cache: it passed the memory limit of %s. Raise memory_limit, "+
			"cache before the step that enlarges the elements, or keep the cache on disk with cache(path).",
			tune.FormatBytes(f.scope.MemoryLimit))
	}
	return c.Retain(), nil
}

func (f *fillStream) Close() {
	f.input.Close()
	f.held.Clear()
	core.ReleaseAll(f.chunks)
}
