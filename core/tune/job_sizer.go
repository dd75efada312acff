package tune

import (
	"sync/atomic"
	"time"
)

// A job should be long enough to hide what it costs to pass one on, and short enough to spread
// over the workers and to stay in cache.
const (
	jobTime  = 3 * time.Millisecond
	jobBytes = 4 << 20
	jobRows  = 1 << 15

	partsInJobTime  = 256
	partsInJobBytes = 1024
)

// jobsInLimit keeps jobs small under a tight memory limit. Every stream may run one whatever is in use,
// and an interleave has many streams.
const jobsInLimit = 64

// A JobSizer sizes a stage's jobs from what the latest one took. It starts at one element.
type JobSizer struct {
	extra      atomic.Int64
	usualBytes int64
	mostBytes  int64 // That the memory limit allows a job.
}

// NewJobSizer returns the job sizer of a stage in a run with a memory limit.
func NewJobSizer(memoryLimit int64) JobSizer {
	return JobSizer{usualBytes: jobBytes, mostBytes: memoryLimit / jobsInLimit}
}

// Enlarge lets jobs make so many times the usual bytes. It is called before the first job.
func (s *JobSizer) Enlarge(times int64) { s.usualBytes *= times }

// Elements returns the size for the next job.
func (s *JobSizer) Elements() int { return 1 + int(s.extra.Load()) }

// Observe records a finished job.
func (s *JobSizer) Observe(elements int, spent time.Duration, bytes int) {
	s.ObserveParts(elements, spent, bytes, 1)
}

// ObserveParts is Observe for a job of many parts, such as columns, each of which costs time however few
// the elements are. Such a job may be longer and larger in proportion. Otherwise that cost alone would
// exceed jobTime, and jobs would shrink to one element, which pays it most often.
func (s *JobSizer) ObserveParts(elements int, spent time.Duration, bytes, parts int) {
	mostTime := jobTime * time.Duration(max(parts/partsInJobTime, 1))
	mostBytes := min(s.usualBytes*int64(max(parts/partsInJobBytes, 1)), s.mostBytes)
	scale := min(float64(mostTime)/float64(spent+1), float64(mostBytes)/float64(bytes+1))
	// Growth is gradual, because a few quick elements say little about the next.
	next := min(int(float64(elements)*scale), max(s.Elements(), 8*elements), jobRows)
	s.extra.Store(int64(max(next, 1) - 1))
}

// Lag records a part of a job that has not finished. If the work has turned slow, the next jobs shrink
// at once, rather than after one of the old size.
func (s *JobSizer) Lag(elements int, spent time.Duration) {
	if spent > 4*jobTime {
		s.Observe(elements, spent, 0)
	}
}

// CallWindow returns how many tasks of a function may be under way or finished, with so many at once.
func CallWindow(width int) int { return 2*width + 2 }
