package tune

import (
	"cmp"
	"sync/atomic"
	"time"
)

// A Stage gathers one step's statistics, over all its passes and goroutines.
type Stage struct {
	Name      string
	Durations JobDurations
	Track     *Track // nil unless the run is traced.

	elements, bytes, busy atomic.Int64
	tasks, spent          atomic.Int64
	depths                [Processes + 1]atomic.Int64
	width, calls          atomic.Int64
	usage                 usage
}

// Worked counts a call or a job that has just ended. All of a stage's time passes through it and Waited.
func (s *Stage) Worked(start time.Time, d time.Duration) {
	s.busy.Add(int64(d))
	s.Track.Worked(start, d)
}

// Waited counts a part of a call or a job that went on waiting for input, for the stage's own workers
// or for a turn. It is subtracted as it ends, before the call around it is added.
func (s *Stage) Waited(start time.Time, d time.Duration) {
	s.busy.Add(-int64(d))
	s.Track.Waited(start, d)
}

// WaitedSince is Waited for a wait that ends now.
func (s *Stage) WaitedSince(start time.Time) { s.Waited(start, time.Since(start)) }

// AddCalls counts tasks that the host has finished, and the time that it spent in the function alone.
func (s *Stage) AddCalls(tasks int, spent time.Duration) {
	s.tasks.Add(int64(tasks))
	s.spent.Add(int64(spent))
}

// AddElements counts output.
func (s *Stage) AddElements(n int) { s.elements.Add(int64(n)) }

// AddBytes counts the size of output.
func (s *Stage) AddBytes(n int) { s.bytes.Add(int64(n)) }

// Widen records that the stage may run n jobs at once.
func (s *Stage) Widen(n int) { raise(&s.width, n) }

// setWidth records the tuner's choice of how many native jobs may run at once.
func (s *Stage) setWidth(n int) { s.width.Store(int64(n)) }

// SetCalls records how many calls of the host's may run at once. They are then the stage's parallelism,
// whatever native jobs serve them.
func (s *Stage) SetCalls(n int) { s.calls.Store(int64(n)) }

// SetDepth records how many jobs of a class may be ahead of their consumer.
func (s *Stage) SetDepth(class Class, n int) { s.depths[class].Store(int64(n)) }

func raise(most *atomic.Int64, n int) {
	for old := most.Load(); int64(n) > old && !most.CompareAndSwap(old, int64(n)); {
		old = most.Load()
	}
}

// Parallelism returns how many jobs the stage may run at once, as things stand.
func (s *Stage) Parallelism() int { return int(cmp.Or(s.calls.Load(), s.width.Load(), 1)) }

// Depth returns how many jobs the stage may be ahead of its consumer, or 0 if it has no buffer.
func (s *Stage) Depth() int {
	d := &s.depths
	return int(cmp.Or(d[Processes].Load(), d[Threads].Load(), d[Native].Load(), d[Buffer].Load()))
}

// Totals are a stage's sums since its run began. Times are summed over its workers.
type Totals struct {
	Elements, Bytes int64         // Of the output that has been taken.
	Busy            time.Duration // On the stage's own work, by the clock on the wall.
	CPU             time.Duration // The part of Busy on a core, in this process or a worker process.
	Queued          time.Duration // The part of Busy that was ready to run, and had no core.
	Tasks           int64         // Handed to the host.
	Spent           time.Duration // In the host's function and in taking its results, by the host's clock.
	GILHeld         float64       // How often the host's lock was taken while the function ran, from 0 to 1.
	GILSamples      int64         // How many looks GILHeld rests on.
}

// Totals takes a snapshot.
func (s *Stage) Totals() Totals {
	t := Totals{Elements: s.elements.Load(), Bytes: s.bytes.Load(), Busy: time.Duration(max(s.busy.Load(), 0))}
	t.Tasks, t.Spent = s.tasks.Load(), time.Duration(s.spent.Load())
	s.usage.fill(&t)
	return t
}

// A Clock measures how much of its time the consumer spends waiting.
type Clock struct {
	first, last time.Time
	waited      time.Duration
}

// Waited records one call for the next element.
func (c *Clock) Waited(from, to time.Time) {
	if c.first.IsZero() {
		c.first = from
	}
	c.last = to
	c.waited += to.Sub(from)
}
