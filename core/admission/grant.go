package admission

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Grant is the memory that one job may take. Only that job's goroutine uses it.
//
//  1. A claim that fits, with room left for the largest job so far, is granted at once.
//  2. The job that its stage's consumer waits for may use that room.
//  3. It may pass the limit only while the pipeline's consumer waits too, and no other job that has
//     claimed is running. So one job at a time does.
//  4. A job that waits must hold no core, and nothing that another job waits for.
//
// Running jobs end or come to wait, so by 3 and 4 a waiting consumer is always served.
type Grant struct {
	controller *Controller
	sum        *atomic.Int64 // The controller's count that includes bytes.
	bytes      int64
	running    bool // The job counts among the running ones that have claimed.
}

// A Claimant is a job that can say how urgent it is.
type Claimant interface {
	// Urgency reports whether the consumer of the job's stage waits, and whether the job's output comes next.
	Urgency() (wanted, next bool)
}

// NewGrant returns the grant of a job that may take so many bytes without asking.
func (c *Controller) NewGrant(bytes int64, prefetch bool) Grant {
	g := Grant{controller: c, sum: &c.working, bytes: bytes}
	if prefetch {
		g.sum = &c.prefetching
	}
	g.sum.Add(bytes)
	return g
}

// Try raises the grant to need, and reports whether the rules allowed that.
func (g *Grant) Try(need int64, job Claimant) bool {
	g.setRunning(true)
	return need <= g.bytes || g.raise(need, job)
}

// Wait follows a Try that failed. It returns once the grant is raised, or the context has ended.
func (g *Grant) Wait(ctx context.Context, need int64, job Claimant) error {
	q := &g.controller.queue
	g.setRunning(false)
	g.controller.WakeClaims()
	q.waiting.Add(1)
	defer q.waiting.Add(-1)
	for changed := q.nextChange(); !g.raise(need, job); changed = q.nextChange() {
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (g *Grant) raise(need int64, job Claimant) bool {
	c, q, more := g.controller, &g.controller.queue, need-g.bytes
	wanted, next := job.Urgency()
	q.mu.Lock()
	defer q.mu.Unlock()
	alone := q.running.Load() == 0 || g.running && q.running.Load() == 1
	urgent := wanted && next && (c.fits(more) || alone && !q.consumerServed.Load())
	if !urgent && !c.Affords(more, wanted) {
		return false
	}
	g.bytes = need
	g.sum.Add(more)
	g.setRunning(true)
	return true
}

// Release gives the bytes back. The job can then claim again. WakeClaims must follow.
func (g *Grant) Release() {
	g.sum.Add(-g.bytes)
	g.bytes = 0
	g.setRunning(false)
}

func (g *Grant) setRunning(running bool) {
	switch {
	case running && !g.running:
		g.controller.queue.running.Add(1)
	case g.running && !running:
		g.controller.queue.running.Add(-1)
	}
	g.running = running
}

// A queue is where the jobs of one run wait for memory. Its lock may be taken under a stage's.
type queue struct {
	running, waiting atomic.Int32
	consumerServed   atomic.Bool

	mu      sync.Mutex
	changed chan struct{}
}

// nextChange returns a channel that the next WakeClaims closes.
func (q *queue) nextChange() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	return q.changed
}

// SetConsumerWaiting says whether the pipeline's consumer is waiting, as it is taken to be at first.
func (c *Controller) SetConsumerWaiting(waiting bool) { c.queue.consumerServed.Store(!waiting) }

// WaitingClaims returns how many jobs are waiting for memory.
func (c *Controller) WaitingClaims() int { return int(c.queue.waiting.Load()) }

// WakeClaims has the waiting jobs look again. It must follow every change that could let one go by rule 3.
func (c *Controller) WakeClaims() {
	if c.WaitingClaims() == 0 {
		return
	}
	q := &c.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}
