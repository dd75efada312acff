package core

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"headrace/arrowio/column"
)

// How far a gate reads ahead unasked. The further it does, the less often the ranks have to talk.
const (
	gateChunks      = 64
	gateBytes       = 64 << 20
	gateLeastChunks = 4 // However large they are, while they fit gateFraction.
	gateFraction    = 4 // It holds no more than this part of the memory limit, or one chunk.
)

// An Allowance is what the ranks have agreed so far. Its counts are of elements since the run opened.
type Allowance struct {
	Elements int64 // Every rank has made this many, so Next may give them.
	Last     bool  // The pass ends after them.
	Wanted   int64 // Another rank cannot go on until this one has made so many.
}

// Progress is what one rank tells the others. A failed element, or a final error, counts as an element.
type Progress struct {
	Taken, Made int64
	Ended       bool // Made is all that there will be.
	Full        bool // The memory limit keeps it from making what is wanted.
}

// A gate stands between a run and its consumer where ranks must end at the same step, but cannot know
// their counts. It reads ahead to learn how many elements this rank has, and lets one through only
// once the host says that every rank has it. The host does the talking.
type gate struct {
	input *Parallel
	scope *Scope
	group Group

	// Each has one listener: the goroutine that fills, the consumer and the host.
	room, opened, news signal

	mu        sync.Mutex
	queue     []*Chunk
	bytes     int
	end       error // What follows the queue, once it is known.
	allowance Allowance
	progress  Progress
	newsAt    int64 // The host is woken once so many elements have been taken.
	leftOver  int64
}

func newGate(s *Scope) *gate {
	return &gate{scope: s, room: newSignal(), opened: newSignal(), news: newSignal()}
}

// start takes over input.
func (g *gate) start(input *Parallel) {
	g.input = input
	g.group.Go(g.scope.Run, func() {
		for g.awaitRoom() && g.add(input.Next()) {
		}
	})
}

func (g *gate) awaitRoom() bool {
	for !g.hasRoom() {
		if await(g.scope.Context, g.room, nil) != nil {
			return false
		}
	}
	return true
}

func (g *gate) hasRoom() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	fits := len(g.queue) == 0 || int64(g.bytes) < g.scope.MemoryLimit/gateFraction
	wanted := g.progress.Made < g.allowance.Wanted
	g.progress.Full = wanted && !fits
	return fits && (wanted || len(g.queue) < gateLeastChunks || len(g.queue) < gateChunks && g.bytes < gateBytes)
}

// add consumes a chunk, and reports whether more may follow.
func (g *gate) add(c *Chunk, err error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := &g.progress; p.Made <= max(g.allowance.Wanted, p.Taken) {
		g.news.raise() // Some rank is waiting for this one.
	}
	switch g.end = err; {
	case err == nil:
		g.queue = append(g.queue, c)
		g.hold(c.Size())
		g.progress.Made += int64(c.Len())
	case errors.Is(err, io.EOF):
		g.progress.Ended = true
		g.news.raise()
	default:
		g.progress.Made++
	}
	if g.closed() || err != nil {
		g.discard()
		g.opened.raise()
	}
	return err == nil
}

func (g *gate) hold(bytes int) {
	g.bytes += bytes
	g.scope.AddBuffered(int64(bytes))
}

// closed reports whether the consumer has had the last step.
func (g *gate) closed() bool { return g.allowance.Last && g.progress.Taken >= g.allowance.Elements }

// discard drops what follows the last step. The rest of the input is still read, so that it is counted,
// and so that a cache is filled.
func (g *gate) discard() {
	if !g.closed() {
		return
	}
	for _, c := range g.queue {
		g.leftOver += int64(c.Len())
	}
	g.clear()
	g.room.raise()
}

func (g *gate) clear() {
	ReleaseAll(g.queue)
	g.queue = nil
	g.hold(-g.bytes)
}

// poll returns the next chunk or error, or neither if the consumer must wait.
func (g *gate) poll() (*Chunk, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.discard()
	allowed := g.allowance.Elements - g.progress.Taken
	switch {
	case len(g.queue) == 0 && (g.allowance.Last || !g.progress.Ended):
		return nil, g.end
	case len(g.queue) == 0 || allowed <= 0: // The host must hear of the end before the consumer does.
		return nil, nil
	}
	c := g.queue[0]
	if g.hold(-c.Size()); int64(c.Len()) <= allowed {
		shift(&g.queue)
	} else {
		whole := c
		c, g.queue[0] = whole.Slice(0, int(allowed)), whole.Slice(int(allowed), whole.Len())
		whole.Release()
		g.hold(g.queue[0].Size())
	}
	if g.progress.Taken += int64(c.Len()); g.progress.Taken >= g.newsAt {
		g.news.raise()
	}
	if len(g.queue) <= gateChunks*3/4 { // Waking a thread costs the consumer, so wake it for several.
		g.room.raise()
	}
	return c, nil
}

// NextWithin is that of Parallel.
func (g *gate) NextWithin(timeout time.Duration) (*Chunk, error) {
	c, err := g.poll()
	if c == nil && err == nil {
		expired := after(timeout)
		for c == nil && err == nil {
			if err = await(g.scope.Context, g.opened, expired); err == nil {
				c, err = g.poll()
			}
		}
	}
	if c != nil && c.Fault == nil {
		c.Data = column.Own(g.scope.Memory, c.Data) // A part of a chunk shares its buffers.
	} else if errors.Is(err, io.EOF) {
		g.logLeftOver()
	}
	return c, err
}

// logLeftOver speaks up if the ranks were so unequal that more than a twentieth of this one's data went unused.
func (g *gate) logLeftOver() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leftOver > max(g.progress.Made/20, 1) {
		g.scope.Notices.Log(fmt.Sprintf("Another rank ran out of data, so this one ended with it, and left %d of its %d steps "+
			"unused. Shuffle before split_by_rank() to even the shares out, or pass even=False if the ranks need not keep in step.",
			g.leftOver, g.progress.Made))
	}
}

// Close must follow start, and the end of the scope.
func (g *gate) Close() {
	g.group.Wait()
	g.mu.Lock()
	g.clear()
	g.mu.Unlock()
	g.input.Close()
}

// Allow lets the consumer of a gated run go on. It then waits until there is something to tell the other
// ranks or to ask them, or until the timeout runs out. One goroutine at a time calls it.
func (it *Iterator) Allow(to Allowance, timeout time.Duration) (Progress, error) {
	g := it.gate
	if g == nil {
		return Progress{}, Errorf(PlanError, `the iterator was not opened with "gated"`)
	}
	g.mu.Lock()
	taken := g.progress.Taken
	g.allowance, g.newsAt = to, taken+max((to.Elements-taken)/2, 1)
	g.mu.Unlock()
	g.opened.raise()
	g.room.raise()
	if err := await(it.scope.Context, g.news, after(timeout)); err != nil && !errors.Is(err, ErrTimeout) {
		return Progress{}, ErrClosed
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.progress, nil
}

// LeftOver returns how many elements followed the last step.
func (g *gate) LeftOver() int64 {
	if g == nil {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leftOver
}
