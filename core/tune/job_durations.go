package tune

import (
	"sync"
	"time"
)

// A JobDurations sums up how unequal a stage's jobs are. The zero value is ready.
type JobDurations struct {
	mu             sync.Mutex
	jobs           int64
	squares, cubes float64
}

// Add records a job's length.
func (s *JobDurations) Add(d time.Duration) {
	seconds := d.Seconds()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs++
	s.squares += seconds * seconds
	s.cubes += seconds * seconds * seconds
}

// Stragglers describes the slowest kind of job. If all jobs are alike, all are of that kind.
type Stragglers struct {
	Count, Seconds float64 // How many there were, and how long each took.
	Among          int64   // Jobs of any kind.
}

// Stragglers fits a count and a length to the sums, in which quick jobs weigh next to nothing.
func (s *JobDurations) Stragglers() Stragglers {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cubes == 0 {
		return Stragglers{}
	}
	seconds := s.cubes / s.squares
	return Stragglers{s.squares / seconds / seconds, seconds, s.jobs}
}
