package tune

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
		totals := s.Totals()
		stage := StageReport{s.Name, totals.Elements, totals.Busy.Seconds(), int64(s.Parallelism())}
		r.Stages = append(r.Stages, stage)
		if load := stage.BusySeconds / float64(stage.Parallelism); load > slowest && r.InputWaitFraction > 0.02 {
			slowest, r.Bottleneck = load, &s.Name
		}
	}
	return r
}
