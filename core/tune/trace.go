package tune

import (
	"sync"
	"time"
)

// mostIntervals bounds a trace's memory to 6 MiB.
const mostIntervals = 1 << 18

// A Tracer keeps the latest intervals in which a run's stages worked or waited.
type Tracer struct {
	zero  time.Time
	names []string
	limit int

	mu        sync.Mutex
	intervals []interval // A ring, once it has reached the limit.
	oldest    int
	complete  time.Duration // No interval that ended after this has been dropped.
}

type interval struct {
	start, end time.Duration
	track      int32
	waited     bool
}

// NewTracer starts a trace.
func NewTracer() *Tracer { return &Tracer{zero: time.Now(), limit: mostIntervals} }

// A Track is one row of a trace. A nil Track records nothing.
type Track struct {
	tracer *Tracer
	number int32
}

// Track adds a row. All rows are added before anything is recorded.
func (t *Tracer) Track(name string) *Track {
	t.names = append(t.names, name)
	return &Track{t, int32(len(t.names) - 1)}
}

// Worked records a call or a job that has just ended.
func (t *Track) Worked(start time.Time, d time.Duration) {
	if t != nil {
		t.add(start, d, false)
	}
}

// Waited records a part of a call or job that was spent on some other stage's work.
func (t *Track) Waited(start time.Time, d time.Duration) {
	if t != nil {
		t.add(start, d, true)
	}
}

func (t *Track) add(start time.Time, d time.Duration, waited bool) {
	r := t.tracer
	from := start.Sub(r.zero)
	latest := interval{from, from + d, t.number, waited}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.intervals) < r.limit {
		r.intervals = append(r.intervals, latest)
		return
	}
	r.complete = max(r.complete, r.intervals[r.oldest].end)
	r.intervals[r.oldest], r.oldest = latest, (r.oldest+1)%r.limit
}
