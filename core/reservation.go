package core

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
	total, limit := r.run.reserved.Add(int64(bytes)), r.run.MemoryLimit
	// Steps can hold the same buffers, as a shuffle after a cache does, so the sum alone overstates.
	return r.bytes <= limit && (total <= limit || r.run.Memory.Used() <= limit)
}

// Bytes returns what is reserved.
func (r *Reservation) Bytes() int64 { return r.bytes }

// Room returns how much of the limit the other reservations leave.
func (r *Reservation) Room() int64 {
	return max(r.run.MemoryLimit-(r.run.reserved.Load()-r.bytes), 0)
}

// Clear gives the bytes back. The reservation can then grow again.
func (r *Reservation) Clear() {
	r.run.reserved.Add(-r.bytes)
	r.bytes = 0
}
