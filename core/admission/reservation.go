package admission

// A Reservation counts bytes that a step cannot do without, such as a window or a cache. All of a
// run's reservations share its memory limit. One goroutine at a time uses it.
type Reservation struct {
	controller *Controller
	bytes      int64
}

// Reserve returns an empty reservation.
func (c *Controller) Reserve() Reservation { return Reservation{controller: c} }

// Grow adds bytes, and reports whether all that the run must hold still fits.
func (r *Reservation) Grow(bytes int) bool {
	r.bytes += int64(bytes)
	if r.bytes > r.controller.largestReservation.Load() {
		r.controller.largestReservation.Store(r.bytes)
	}
	total, limit := r.controller.reserved.Add(int64(bytes)), r.controller.MemoryLimit
	// Steps can hold the same buffers, as a shuffle after a cache does, so the sum alone overstates.
	return r.bytes <= limit && (total <= limit || r.controller.Memory.Used() <= limit)
}

// CanCopy reports whether a copy of what is reserved fits too, and has read-ahead leave room for it.
func (r *Reservation) CanCopy() bool {
	r.controller.ExpectJob(r.bytes)
	return r.controller.CanHold(r.bytes)
}

// Room returns how much of the limit the other reservations leave.
func (r *Reservation) Room() int64 {
	return max(r.controller.MemoryLimit-(r.controller.reserved.Load()-r.bytes), 0)
}

// Fits returns how many elements would fit, given that so many outgrew the room. It leaves half of the
// room for reading ahead, and for the copy that gathering them makes.
func (r *Reservation) Fits(elements int64) int64 {
	return max(int64(float64(elements)*float64(r.Room())/float64(max(r.bytes, 1))/2), 1)
}

// Needs returns the limit under which so many elements would fit, given that those in hand outgrew it.
func (r *Reservation) Needs(inHand, all int64) int64 {
	others := r.controller.MemoryLimit - r.Room()
	return others + int64(min(1.25*float64(r.bytes)*float64(all)/float64(max(inHand, 1)), 1<<62))
}

// Clear gives the bytes back. The reservation can then grow again.
func (r *Reservation) Clear() {
	r.controller.reserved.Add(-r.bytes)
	r.bytes = 0
}
