package cache

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/tune"
)

// A memoryCache holds the elements of the latest pass that finished.
type memoryCache struct {
	mu   sync.Mutex
	held *cached
}

type cached struct {
	chunks    []*core.Chunk
	locations []core.Location // That the chunks' origins are numbered by.
	seed      uint64
}

func (m *memoryCache) open(s *core.Scope, first int64) (core.Stream, error) {
	if chunks, warm := m.replay(s); warm {
		return ops.Renumbered(core.StreamOf(chunks...), 0, first), nil
	}
	fill, err := m.fill(s)
	if err != nil {
		return nil, err
	}
	return ops.Renumbered(fill, 0, first), nil
}

// replay returns new references to the chunks of a warm cache.
func (m *memoryCache) replay(s *core.Scope) (_ []*core.Chunk, warm bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil || m.held.seed != s.InputSeeds() {
		return nil, false
	}
	renumber := s.Locations.Adopt(m.held.locations)
	chunks := make([]*core.Chunk, len(m.held.chunks))
	for i, chunk := range m.held.chunks {
		if chunks[i] = chunk.Retain(); renumber != nil {
			chunks[i].Retag(s.Memory, renumber)
		}
	}
	return chunks, true
}

func (m *memoryCache) hold(contents *cached) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held != nil {
		core.ReleaseAll(m.held.chunks)
	}
	m.held = contents
}

func (m *memoryCache) fill(s *core.Scope) (*memoryFillStream, error) {
	corruption := s.WatchCorruption()
	input, err := s.OpenInput(nil)
	return &memoryFillStream{cache: m, scope: s, corruption: corruption, input: input, held: s.Reserve()}, err
}

// finished returns all the chunks, after filling the cache if need be.
func (m *memoryCache) finished(s *core.Scope) (chunks []*core.Chunk, _ error) {
	if chunks, warm := m.replay(s); warm {
		return chunks, nil
	}
	fill, err := m.fill(s)
	if err != nil {
		return nil, err
	}
	err = ops.Drain(core.Each(fill, func(c *core.Chunk, _ core.Emit) error {
		chunks = append(chunks, c)
		return nil
	}))
	if err != nil {
		core.ReleaseAll(chunks)
		return nil, err
	}
	return chunks, nil
}

// indexOfChunks borrows chunks.
func indexOfChunks(s *core.Scope, chunks []*core.Chunk) core.Index {
	starts, bytes := make([]int64, len(chunks)+1), 0
	for i, c := range chunks {
		starts[i+1], bytes = starts[i]+int64(c.Len()), bytes+c.Size()
	}
	index := core.Index{Len: starts[len(chunks)]}
	index.RowBytes = bytes / int(max(index.Len, 1))
	index.Sweep = ops.GatherBytes / (index.RowBytes + 1)
	if ops.IsNarrowTable(&s.Node.Properties) {
		// Each column is then read many times while it is in the CPU's cache.
		index.Sweep = int(min(32<<20, s.MemoryLimit/int64(8*(s.Threads+1)))) / (index.RowBytes + 1)
	}

	// Chunks are mostly of a size, so a row's is seldom more than a step beyond its guide.
	stride := index.Len/int64(4*len(chunks)+1) + 1
	guides := make([]int, index.Len/stride+1)
	for i := range guides {
		guides[i], _ = slices.BinarySearch(starts[1:], int64(i)*stride+1)
	}
	index.Fetch = func(rows []int64, emit core.Emit) {
		picks := make([]column.Pick, len(rows))
		for i, row := range rows {
			source := guides[row/stride]
			for starts[source+1] <= row {
				source++
			}
			picks[i] = column.PickOf(source, int(row-starts[source]))
		}
		core.Gather(s.Memory, chunks, picks, nil, emit)
	}
	return index
}

// A memoryFillStream keeps its chunks to itself until the input ends, so an abandoned pass leaves nothing.
type memoryFillStream struct {
	cache      *memoryCache
	scope      *core.Scope
	input      core.Stream
	corruption *core.CorruptionFlag
	chunks     []*core.Chunk
	held       admission.Reservation
	count      int64
}

func (f *memoryFillStream) Next() (*core.Chunk, error) {
	c, err := f.input.Next()
	if errors.Is(err, io.EOF) && f.corruption.File() != "" {
		warnNotKept(f.scope, f.corruption.File())
	} else if errors.Is(err, io.EOF) {
		f.cache.hold(&cached{f.chunks, f.scope.Locations.List(), f.scope.InputSeeds()})
		f.chunks = nil
	}
	if err != nil {
		return nil, err
	} else if c.Fault != nil && !c.Fault.OfElement() {
		return nil, c.Fault
	}
	if c.Mark = nil; c.Fault == nil {
		// A slice would keep the whole of its buffer alive.
		c.Data, c.Tags = column.Own(f.scope.Memory, c.Data), column.Own(f.scope.Memory, c.Tags)
	}
	f.chunks, f.count = append(f.chunks, c), f.count+int64(c.Len())
	if !f.held.Grow(c.Size()) {
		cure := "Raise memory_limit"
		if all := f.scope.Node.Length; all >= f.count {
			cure = fmt.Sprintf(`Pass memory_limit="%dMiB" to hold all %d`, f.held.Needs(f.count, all)>>20+1, all)
		}
		return nil, core.Errorf(core.MemoryError, "cache: it passed the memory limit of %s at %d elements. %s, "+
			"cache before the step that enlarges the elements, or keep the cache on disk with cache(path).",
			tune.FormatBytes(f.scope.MemoryLimit), f.count, cure)
	}
	return c.Retain(), nil
}

func (f *memoryFillStream) Close() {
	f.input.Close()
	f.held.Clear()
	core.ReleaseAll(f.chunks)
}
