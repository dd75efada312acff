package core

import "headrace/core/tune"

// A Job is a piece of a stage's work. It is always run once, and frees what it holds.
type Job func(emit Emit) error

// PassThrough returns the job that only hands a chunk on.
func PassThrough(c *Chunk) Job {
	return func(emit Emit) error {
		emit(c)
		return nil
	}
}

// Work describes a stage whose jobs run in parallel, and whose output keeps their order.
type Work struct {
	// Feed returns the next job, or io.EOF. It is called by one goroutine at a time. Only the job
	// may use its memory.
	Feed func(*JobMemory) (Job, error)

	// Close frees what Feed uses, once no job is running. It may be nil.
	Close func()

	Workers int  // How many jobs may run at once. With 0, the tuner chooses, and may deepen the window.
	Streams int  // If positive, so many like streams divide the tuner's width between them.
	First   int  // If positive, the width that the tuner starts from, for jobs that are known to wait.
	Native  bool // A job takes one of the run's threads, unless the tuner finds that jobs mostly wait.
	Waiters int  // With fixed Workers, so many more may be added for jobs that are in JobMemory.WaitFor.

	// The reorder window holds at most Jobs jobs. With 0, a job starts only when the consumer waits.
	// Once it has one more than Workers, it also stops at Bytes of output. It always stops at
	// Elements. A limit of 0 on either is no limit.
	Jobs, Bytes, Elements int

	// SlowStart keeps the window to one job until the consumer first asks.
	SlowStart bool

	// GuessBytes is how much output a job is taken to make, until one has finished.
	GuessBytes int

	class    tune.Class
	tunable  *tune.Tunable
	claims   bool // Jobs claim what they take.
	fetches  bool // Feed does the work, and a job only hands its chunk on.
	delivers bool // The stage's consumer is the pipeline's.
}

// windowBytes keeps a window of large chunks short. More would only spill from the CPU's cache.
const windowBytes = 8 << 20

// UnknownResult is what a function of the host's is taken to return, until it has. It cannot claim its
// memory, so this errs on the large side: a decoded photograph of 24 megapixels.
const UnknownResult = 72 << 20

// LargestKept is the size from which the C library always gives freed memory back to the system.
const LargestKept = 32 << 20

// NativeWork returns the settings for jobs that compute, and make about as much as the jobs before them.
func (s *Scope) NativeWork(feed func() (Job, error), closeInput func()) Work {
	w := s.ClaimingWork(func(*JobMemory) (Job, error) { return feed() }, closeInput)
	w.claims = false
	return w
}

// ClaimingWork is NativeWork for jobs that learn their size only as they run, and claim it.
func (s *Scope) ClaimingWork(feed func(*JobMemory) (Job, error), closeInput func()) Work {
	w := Work{Feed: feed, Close: closeInput, Workers: 1, Native: true, GuessBytes: windowBytes / 2, class: tune.Native, claims: true}
	if s.Ahead {
		w.Workers, w.Jobs, w.Bytes = 0, 4*s.Threads, windowBytes*s.Threads/2
	}
	return w
}

// CallWork returns the settings for jobs that call a function of the host's, so many at once or, with a
// tunable, as many as that says.
func CallWork(class tune.Class, width int, tunable *tune.Tunable) Work {
	w := Work{Workers: width, Bytes: 2 * windowBytes, GuessBytes: UnknownResult, class: class, tunable: tunable}
	if tunable != nil {
		w.Workers, width = 0, tunable.First
	}
	w.Jobs = tune.CallWindow(w.jobsInFlight(width))
	return w
}

// PrefetchWork returns the settings that read input ahead by a number of elements or, with 0,
// by as much as the tuner finds useful.
func PrefetchWork(input Stream, elements int) Work {
	w := Work{Close: input.Close, Workers: 1, Jobs: elements, Elements: elements, fetches: true}
	if elements == 0 {
		w.Workers, w.Jobs, w.Bytes = 0, 16, windowBytes
	}
	w.Feed = func(*JobMemory) (Job, error) {
		c, err := input.Next()
		return PassThrough(c), err
	}
	return w
}

// ReadAhead returns input behind a prefetch, where the scope allows one to be added.
func (s *Scope) ReadAhead(input Stream, elements int) Stream {
	if !s.Ahead {
		return input
	}
	return s.Start(PrefetchWork(input, elements))
}

// mostNative bounds the jobs of a native stage that waits. Each may hold a thread and a file.
const mostNative = 128

// Tunable returns the step's tunable for a class of workers, of which there may be at most so many.
func (s *Scope) Tunable(class tune.Class, most int) *tune.Tunable {
	return s.tunable(class, 0, most, false)
}

func (s *Scope) tunable(class tune.Class, first, most int, pooled bool) *tune.Tunable {
	spec := tune.TunableSpec{Stage: s.Stage, Class: class, Most: most}
	if s.Inner {
		spec.Step = s.Node.Name
	}
	return s.tuner.Tunable(spec, first, pooled)
}

// tunableIn returns the tunable that sets the stage's limits, or nil if they are fixed.
func (w *Work) tunableIn(s *Scope) *tune.Tunable {
	switch {
	case w.Workers > 0 || w.tunable != nil:
		return w.tunable
	case w.class == tune.Buffer:
		return s.tunable(tune.Buffer, 1, 1, true)
	}
	return s.tunable(w.class, w.First, max(mostNative, s.Threads), w.Streams > 0)
}

// jobsInFlight returns how many jobs are under way at a width.
func (w *Work) jobsInFlight(width int) int {
	if w.class == tune.Processes {
		return width + tune.SpareTasks(width)
	}
	return width
}

// copies returns how many times over a job's output is in memory as it is made. The host's function
// makes its own, which a worker process then copies into shared memory.
func (w *Work) copies() int64 {
	switch w.class {
	case tune.Threads:
		return 2
	case tune.Processes:
		return 3
	}
	return 1
}

// limits are a Work's, as they stand.
type limits struct {
	workers, jobs, bytes int
	takesCore            bool
}

func (w *Work) fixedLimits() limits {
	return limits{w.jobsInFlight(w.Workers), w.Jobs, w.Bytes, w.Native}
}

// limitsAt scales the window with the width, or by DepthScale if that makes it deeper.
func (w *Work) limitsAt(to tune.Setting, run *Run) limits {
	l := limits{workers: w.jobsInFlight(to.Width), takesCore: w.Native && to.Width <= run.Threads}
	l.bytes = max(w.Bytes, min(w.Bytes*to.DepthScale, int(run.MemoryLimit/4)))
	switch {
	case w.Streams > 0:
		l.workers = (to.Width + w.Streams - 1) / w.Streams
		l.jobs = (l.workers + 1) * to.DepthScale
	case w.Jobs == 0:
	case to.DepthScale > 1:
		l.jobs = w.Jobs * to.DepthScale
		fallthrough
	default:
		l.jobs = max(l.jobs, w.Jobs*to.Width/w.tunable.First, min(l.workers+2, w.Jobs))
	}
	return l
}
