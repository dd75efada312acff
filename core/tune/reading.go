package tune

// A Reading is what one tunable measured over a stretch of time. Times are in seconds.
type Reading struct {
	Span         float64
	ConsumerWait float64 // The pipeline's consumer found nothing ready.

	Open    float64 // Summed over the tunable's streams that still have input.
	Running float64 // Summed over the jobs, finished or not.

	Jobs, Elements, JobTime float64 // Of the jobs that finished.

	Wall, CPU, Queued float64 // Of the work whose use of a core is known.
	Looks, Held       float64 // At the host's lock, and how many found it taken.

	Stalled  float64 // The stage had nothing ready, though its buffer was full then or just before.
	LowWater float64 // The least part of the buffer that was ready, from 0 to 1.
	Warming  bool    // A worker process is starting, so the times say nothing.
}

func (r *Reading) add(next Reading) {
	if r.Span == 0 || next.LowWater < r.LowWater {
		r.LowWater = next.LowWater
	}
	r.Span += next.Span
	r.ConsumerWait += next.ConsumerWait
	r.Open += next.Open
	r.Running += next.Running
	r.Jobs += next.Jobs
	r.Elements += next.Elements
	r.JobTime += next.JobTime
	r.Wall += next.Wall
	r.CPU += next.CPU
	r.Queued += next.Queued
	r.Looks += next.Looks
	r.Held += next.Held
	r.Stalled += next.Stalled
}

func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// starving reports whether the consumer waited enough for the tuner to care.
func (r *Reading) starving() bool { return r.ConsumerWait > 0.01*r.Span }

// workers returns how many jobs each stream had running, on average.
func (r *Reading) workers() float64 { return ratio(r.Running, r.Open) }

// latency returns how long a worker takes for an element.
func (r *Reading) latency() float64 { return ratio(r.JobTime, r.Elements) }

// rate returns the elements a second. Jobs that start together end together, so a count over a short
// span is coarse, and Little's law is not. But that law is blind to jobs that never end, so it is
// trusted only as far as the count's own error.
func (r *Reading) rate() float64 {
	running := ratio(r.Running, r.Span)
	doubt := running / 2 * ratio(r.Elements, r.Jobs)
	elements := min(max(ratio(r.Running, r.latency()), r.Elements-doubt), r.Elements+doubt)
	return ratio(elements, r.Span)
}

// coreShare returns how much of a core one worker would use, if it never had to queue for one.
func (r *Reading) coreShare() float64 { return min(ratio(r.CPU, r.Wall-r.Queued), 1) }

// A Kind says what a stage's time goes on, and so what would speed it up.
type Kind int

// The kinds of stage.
const (
	Computing Kind = iota // More workers help, up to the cores.
	Waiting               // More workers help, far beyond the cores.
	HoldsGIL              // More threads do not help.
)

func (k Kind) String() string { return [...]string{"computes", "waits", "holds the GIL"}[k] }

func (r *Reading) kind() Kind {
	// Threads that queue for the lock sleep, so they would pass for waiting. The stage is taken for
	// the holder if it wants most of one core, and gets no more.
	// Among many threads, most of the queueing for a core is that of sleepers waking, not the holder's.
	workers := max(ratio(r.Running, r.Span), 1)
	gets := workers * ratio(r.CPU, r.Wall)
	wants := gets + min(workers, 4)*ratio(r.Queued, r.Wall)
	switch {
	case r.Looks >= 3 && r.Held > 0.65*r.Looks && wants > 0.5 && gets < 1.25:
		return HoldsGIL
	case r.Wall > r.Queued && r.coreShare() < 0.5:
		return Waiting
	}
	return Computing
}

// Kind classifies the time of a stage that had so many workers busy on average.
func (t Totals) Kind(workers float64) Kind {
	looks := float64(t.GILSamples)
	whole := Reading{
		Span: 1, Running: workers, Looks: looks, Held: t.GILHeld * looks,
		Wall: t.Busy.Seconds(), CPU: t.CPU.Seconds(), Queued: t.Queued.Seconds(),
	}
	return whole.kind()
}
