package tune

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Gauge sums a level over time, so that a wait or a job counts before it has ended. The zero value
// is ready.
type Gauge struct {
	mu    sync.Mutex
	level int
	since time.Time
	area  float64
}

// Add changes the level.
func (g *Gauge) Add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance()
	g.level += n
}

func (g *Gauge) advance() {
	now := Now()
	if g.level != 0 {
		g.area += float64(g.level) * now.Sub(g.since).Seconds()
	}
	g.since = now
}

// Take returns the level's sum in seconds since the last call.
func (g *Gauge) Take() (area float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance()
	area, g.area = g.area, 0
	return area
}

// A Meter takes a running stage's readings. One goroutine reads it, and any may write. The zero value
// is ready.
type Meter struct {
	Open, Running, Stalled, Warming Gauge

	jobs, elements, jobTime atomic.Int64
	drained                 atomic.Int64 // The most thousandths of the buffer that were not ready.
	seen                    usageCursor
}

// Finished counts a job.
func (m *Meter) Finished(elements int, spent time.Duration) {
	m.jobs.Add(1)
	m.elements.Add(int64(max(elements, 1))) // A job whose elements were all dropped is progress too.
	m.jobTime.Add(int64(spent))
}

// Ready records how many jobs were ready, in a buffer that holds so many.
func (m *Meter) Ready(jobs, of int) { raise(&m.drained, 1000-1000*jobs/max(of, 1)) }

// Read returns what has happened to a stage in the span since the last call.
func (m *Meter) Read(stage *Stage, span time.Duration) Reading {
	r := Reading{
		Span: span.Seconds(), Open: m.Open.Take(), Running: m.Running.Take(), Stalled: m.Stalled.Take(),
		Jobs: float64(m.jobs.Swap(0)), Elements: float64(m.elements.Swap(0)), JobTime: time.Duration(m.jobTime.Swap(0)).Seconds(),
		LowWater: 1 - float64(m.drained.Swap(0))/1000, Warming: m.Warming.Take() > 0,
	}
	m.seen.Advance(stage, &r)
	return r
}

// A usageCursor remembers how much of a stage's usage has been read. The zero value is at the start.
type usageCursor struct{ wall, cpu, queued, looks, held int64 }

// Advance adds to a reading what the stage has used since the last call.
func (c *usageCursor) Advance(stage *Stage, r *Reading) {
	u, old := &stage.usage, *c
	*c = usageCursor{u.wall.Load(), u.cpu.Load(), u.queued.Load(), u.looks.Load(), u.held.Load()}
	r.Wall += time.Duration(c.wall - old.wall).Seconds()
	r.CPU += time.Duration(c.cpu - old.cpu).Seconds()
	r.Queued += time.Duration(c.queued - old.queued).Seconds()
	r.Looks += float64(c.looks - old.looks)
	r.Held += float64(c.held - old.held)
}
