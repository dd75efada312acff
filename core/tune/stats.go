package tune

import (
	"sync/atomic"
	"time"
)

// A Stage gathers one step's statistics, over all its passes and goroutines.
type Stage struct {
	Name     string
	elements atomic.Int64
	busy     atomic.Int64
	width    atomic.Int64
}

// AddElements counts output.
func (s *Stage) AddElements(n int) { s.elements.Add(int64(n)) }

// AddBusy counts time. Waits are subtracted as they end, before the call around them is added.
func (s *Stage) AddBusy(d time.Duration) { s.busy.Add(int64(d)) }

// Widen records that the stage may run n jobs at once.
func (s *Stage) Widen(n int) {
	for old := s.width.Load(); int64(n) > old && !s.width.CompareAndSwap(old, int64(n)); {
		old = s.width.Load()
	}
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

// A Report is a snapshot of a run's statistics.
type Report struct {
	InputWaitFraction float64       `json:"input_wait_fraction"`
	Bottleneck        *string       `json:"bottleneck"` // nil when the consumer is the slowest.
	ElapsedSeconds    float64       `json:"elapsed_seconds"`
	PeakBytes         int64         `json:"peak_bytes"`
	Skipped           int64         `json:"skipped"`
	Stages            []StageReport `json:"stages"`
}

// A StageReport is one step's part of a Report.
type StageReport struct {
	Name        string  `json:"name"`
	Elements    int64   `json:"elements"`
	BusySeconds float64 `json:"busy_seconds"` // Summed over the workers.
	Parallelism int64   `json:"parallelism"`
}

// NewReport takes a snapshot. The bottleneck is the stage that needs the most time for each of
// its workers, if that is more than the consumer spends on its own work.
func NewReport(stages []*Stage, clock *Clock, peakBytes, skipped int64) Report {
	elapsed := clock.last.Sub(clock.first)
	r := Report{ElapsedSeconds: elapsed.Seconds(), PeakBytes: peakBytes, Skipped: skipped}
	if elapsed > 0 {
		r.InputWaitFraction = clock.waited.Seconds() / elapsed.Seconds()
	}
	slowest := (elapsed - clock.waited).Seconds()
	if r.InputWaitFraction > 0.5 {
		slowest = 0 // Stages that share too few cores can each be quicker than the consumer.
	}
	for _, s := range stages {
		stage := StageReport{s.Name, s.elements.Load(), time.Duration(max(s.busy.Load(), 0)).Seconds(), max(s.width.Load(), 1)}
		r.Stages = append(r.Stages, stage)
		if load := stage.BusySeconds / float64(stage.Parallelism); load > slowest && r.InputWaitFraction > 0.02 {
			slowest, r.Bottleneck = load, &s.Name
		}
	}
	return r
}
