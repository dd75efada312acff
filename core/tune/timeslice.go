package tune

import (
	"time"
	_ "unsafe" // For go:linkname.
)

// Go ends a time slice by force after 10 ms. If the goroutine is then inside C, its scheduler slot goes
// to another thread, and the runtime's monitor wakes every 20 µs for a while. On a machine with no
// idle core, each of those wake-ups interrupts a worker.
const sliceRenewal = 2 * time.Millisecond

// A TimeSlice keeps a busy worker's slice from running out. The zero value is ready.
type TimeSlice struct{ began time.Time }

// Renew is called as each job is about to run.
func (s *TimeSlice) Renew() {
	if time.Since(s.began) >= sliceRenewal {
		yieldHere()
		s.began = time.Now()
	}
}

// yieldHere is like runtime.Gosched, but wakes no thread, and so keeps the goroutine with its cache.
// The runtime promises to keep it (go.dev/issue/67401).
//
//go:linkname yieldHere runtime.goyield
func yieldHere()
