// Package admission keeps a run within its memory limit, by deciding which work may start.
//
// The limit is one sum, and three kinds of work draw on it:
//
//  1. Read-ahead starts only if the Controller says that it Affords it, and otherwise does not start.
//  2. A running job asks its Grant for more before it takes it, and may have to wait.
//  3. A window, a batch or a cache holds a Reservation. It never waits, and fails when the sum does not fit.
//
// What the consumer waits for is always made, so a run that can fit never stalls. Grant gives the rules.
// The package allocates nothing and knows nothing of stages: callers report their bytes.
package admission

import (
	"sync/atomic"

	"headrace/arrowio/mem"
)

// A Controller counts one run's memory. It is ready once its exported fields are set, and is safe for
// concurrent use. Each Add method takes a negative count for bytes that are given back.
type Controller struct {
	Memory      *mem.Account
	MemoryLimit int64

	// What the account does not show.
	reserved           atomic.Int64 // By all the reservations.
	largestReservation atomic.Int64 // The most that one has ever held, and so may hold again.
	largestJob         atomic.Int64 // The most that a job has claimed.
	buffered           atomic.Int64
	working            atomic.Int64
	prefetching        atomic.Int64 // As working, for prefetches, which mostly wait for other jobs.
	hostRetained       atomic.Int64
	openFiles          atomic.Int64

	queue queue
}

// AddBuffered counts finished output that waits for its consumer.
func (c *Controller) AddBuffered(bytes int64) { c.buffered.Add(bytes) }

// AddWorking counts bytes that work under way needs outside the run's account.
func (c *Controller) AddWorking(bytes int64) { c.working.Add(bytes) }

// AddHostRetained counts what the host's threads and processes keep between tasks.
func (c *Controller) AddHostRetained(bytes int64) { c.hostRetained.Add(bytes) }

// KeepOpen counts bytes that one of very many open files cannot do without, and returns their sum.
func (c *Controller) KeepOpen(bytes int64) int64 { return c.openFiles.Add(bytes) }

// ExpectJob has read-ahead leave room for a job of so many bytes, from now on.
func (c *Controller) ExpectJob(bytes int64) {
	for old := c.largestJob.Load(); bytes > old && !c.largestJob.CompareAndSwap(old, bytes); {
		old = c.largestJob.Load()
	}
}

// Idle reports whether every buffer, grant and reservation has been given back.
func (c *Controller) Idle() bool {
	return c.buffered.Load()|c.working.Load()|c.prefetching.Load()|c.reserved.Load() == 0 && c.queue.running.Load() == 0
}

// JobBytes returns the size beyond which a job is better divided, however large its elements turn out.
func (c *Controller) JobBytes() int64 { return c.MemoryLimit / 16 }

// engineLimit returns the part of the limit that is left for the engine's own memory. The host's is an
// estimate, so it never gets all that the reservations leave.
func (c *Controller) engineLimit() int64 {
	return c.MemoryLimit - min(c.hostRetained.Load(), max(c.MemoryLimit-c.largestReservation.Load(), 0)/4*3)
}

// PoolLimit returns what the account and the pool's idle blocks may come to. Idle ones leave room for a
// large element that has been delivered.
func (c *Controller) PoolLimit() int64 {
	return c.engineLimit() - min(c.largestJob.Load(), c.MemoryLimit/4)
}

// Affords reports whether a job that needs so many bytes may start before it must. One whose consumer
// is waiting comes first. Any other leaves room for all that is under way, and for the largest window or
// batch to fill again, since those never wait. Both leave room for the largest job, which may be next.
func (c *Controller) Affords(bytes int64, wanted bool) bool {
	used := c.Memory.Used()
	if !wanted {
		largest := c.largestReservation.Load()
		used = max(used+max(largest-c.reserved.Load(), 0), c.buffered.Load()+largest) + c.prefetching.Load()
	}
	return used+c.working.Load()+max(bytes, 1)+c.headroom() <= c.engineLimit()
}

// headroom is what the largest job needs, and some of what the consumer still holds of the one before.
// It always leaves a little, so that one huge element does not make the rest of the run serial.
func (c *Controller) headroom() int64 { return min(c.largestJob.Load()/4*5, c.MemoryLimit/16*15) }

// fits reports whether so many more bytes stay within the limit.
func (c *Controller) fits(bytes int64) bool {
	return c.Memory.Used()+c.working.Load()+bytes <= c.engineLimit()
}

// neverRefused is about what the runtime and its threads take, so refusing less would keep no limit.
const neverRefused = 32 << 20

// CanHold reports whether so many bytes can be taken for a moment, once all read-ahead has drained.
// With the reservations, they may pass the limit by a quarter.
func (c *Controller) CanHold(bytes int64) bool {
	return bytes <= neverRefused || bytes+max(c.Held()-c.MemoryLimit/4, 0) <= c.MemoryLimit
}

// Held returns about how much cannot give way. Reservations may count the same buffers.
func (c *Controller) Held() int64 { return min(c.reserved.Load(), c.Memory.Used()) }
