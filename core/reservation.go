package core

import "sync/atomic"

// A ledger counts the claims on a run's memory that its account does not show.
type ledger struct {
	reserved     atomic.Int64 // By all the reservations.
	largest      atomic.Int64 // The most that one has ever held, and so may hold again.
	buffered     atomic.Int64 // In the windows of parallel stages.
	working      atomic.Int64 // What the running jobs are expected to make, or the host holds for them.
	hostRetained atomic.Int64 // What the host's threads and processes keep between tasks.
	fetching     atomic.Int64 // The same for prefetches, which mostly wait for those jobs.

	open       atomic.Int64 // See KeepOpen.
	largestJob atomic.Int64 // The most that a job has claimed.
	claims     claims
}

// AddWorking counts bytes that work under way needs outside the run's account or, if negative, no longer does.
func (r *Run) AddWorking(bytes int64) { r.ledger.working.Add(bytes) }

// KeepOpen counts bytes that one of very many open files cannot do without or, if negative, no longer
// needs. It returns their sum.
func (r *Run) KeepOpen(bytes int64) int64 { return r.ledger.open.Add(bytes) }

// engineLimit returns the part of the limit that is left for the engine's own memory. The host's is an
// estimate, so it never gets all that the reservations leave.
func (r *Run) engineLimit() int64 {
	l := &r.ledger
	return r.MemoryLimit - min(l.hostRetained.Load(), max(r.MemoryLimit-l.largest.Load(), 0)/4*3)
}

// poolLimit returns what the account and the pool's idle blocks may come to. Idle ones leave room for a
// large element that has been delivered.
func (r *Run) poolLimit() int64 {
	return r.engineLimit() - min(r.ledger.largestJob.Load(), r.MemoryLimit/4)
}

// affords reports whether a job that needs so many bytes may start before it must. One whose consumer
// is waiting comes first. Any other leaves room for all that is under way, and for the largest window or
// batch to fill again, since those never wait. Both leave room for the largest job, which may be next.
func (r *Run) affords(bytes int64, wanted bool) bool {
	l, used := &r.ledger, r.Memory.Used()
	if !wanted {
		largest := l.largest.Load()
		used = max(used+max(largest-l.reserved.Load(), 0), l.buffered.Load()+largest) + l.fetching.Load()
	}
	return used+l.working.Load()+max(bytes, 1)+r.headroom() <= r.engineLimit()
}

// headroom is what the largest job needs, and some of what the consumer still holds of the one before.
// It always leaves a little, so that one huge element does not make the rest of the run serial.
func (r *Run) headroom() int64 { return min(r.ledger.largestJob.Load()/4*5, r.MemoryLimit/16*15) }

// fits reports whether so many more bytes stay within the limit.
func (r *Run) fits(bytes int64) bool {
	return r.Memory.Used()+r.ledger.working.Load()+bytes <= r.engineLimit()
}

// neverRefused is about what the runtime and its threads take, so refusing less would keep no limit.
const neverRefused = 32 << 20

// CanHold reports whether so many bytes can be taken for a moment, once all read-ahead has drained.
// With the reservations, they may pass the limit by a quarter.
func (r *Run) CanHold(bytes int64) bool {
	return bytes <= neverRefused || bytes+max(r.held()-r.MemoryLimit/4, 0) <= r.MemoryLimit
}

// held returns about how much cannot give way. Reservations may count the same buffers.
func (r *Run) held() int64 { return min(r.ledger.reserved.Load(), r.Memory.Used()) }

// A Reservation counts bytes that a step cannot do without, such as a window or a cache. All of a
// run's reservations share its memory limit. One goroutine at a time uses it.
type Reservation struct {
	run   *Run
	bytes int64
}

// Reserve returns an empty reservation.
func (r *Run) Reserve() Reservation { return Reservation{run: r} }

// Grow adds bytes, and reports whether all that the run must hold still fits.
func (r *Reservation) Grow(bytes int) bool {
	r.bytes += int64(bytes)
	if r.bytes > r.run.ledger.largest.Load() {
		r.run.ledger.largest.Store(r.bytes)
	}
	total, limit := r.run.ledger.reserved.Add(int64(bytes)), r.run.MemoryLimit
	// Steps can hold the same buffers, as a shuffle after a cache does, so the sum alone overstates.
	return r.bytes <= limit && (total <= limit || r.run.Memory.Used() <= limit)
}

// CanCopy reports whether a copy of what is reserved fits too, and has read-ahead leave room for it.
func (r *Reservation) CanCopy() bool {
	raise(&r.run.ledger.largestJob, r.bytes)
	return r.run.CanHold(r.bytes)
}

// Bytes returns what is reserved.
func (r *Reservation) Bytes() int64 { return r.bytes }

// Room returns how much of the limit the other reservations leave.
func (r *Reservation) Room() int64 {
	return max(r.run.MemoryLimit-(r.run.ledger.reserved.Load()-r.bytes), 0)
}

// Fits returns how many elements would fit, given that so many outgrew the room. It leaves half of the
// room for reading ahead, and for the copy that gathering them makes.
func (r *Reservation) Fits(elements int64) int64 {
	return max(int64(float64(elements)*float64(r.Room())/float64(max(r.bytes, 1))/2), 1)
}

// Needs returns the limit under which so many elements would fit, given that those in hand outgrew it.
func (r *Reservation) Needs(inHand, all int64) int64 {
	others := r.run.MemoryLimit - r.Room()
	return others + int64(min(1.25*float64(r.bytes)*float64(all)/float64(max(inHand, 1)), 1<<62))
}

// Clear gives the bytes back. The reservation can then grow again.
func (r *Reservation) Clear() {
	r.run.ledger.reserved.Add(-r.bytes)
	r.bytes = 0
}
