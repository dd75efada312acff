package tune

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A Usage is what the system says of a stretch of a thread's life.
type Usage struct {
	CPU    time.Duration
	Queued time.Duration // Ready to run, with no core to run on.
}

// usage tells a stage's computing from its waiting.
type usage struct {
	hosted            atomic.Bool  // The host's threads do the work, and all of their use is known.
	cpu, queued       atomic.Int64 // Of the host's threads, or else of the sampled jobs.
	sampled, sampleAt atomic.Int64 // The length of those jobs, and when the next is due.
	waited            atomic.Int64

	calls, looks, held atomic.Int64
}

func (u *usage) add(used Usage) {
	u.cpu.Add(int64(used.CPU))
	u.queued.Add(int64(used.Queued))
}

func (u *usage) fill(t *Totals) {
	t.CPU, t.Queued = time.Duration(u.cpu.Load()), time.Duration(u.queued.Load())
	if t.GILSamples = u.looks.Load(); t.GILSamples > 0 {
		t.GILHeld = min(float64(u.held.Load())/float64(t.GILSamples), 1)
	}
	if !u.hosted.Load() {
		working := max(t.Busy-time.Duration(u.waited.Load()), 0)
		if sampled := float64(u.sampled.Load()); sampled > 0 {
			scale := float64(working) / sampled
			t.CPU, t.Queued = time.Duration(float64(t.CPU)*scale), time.Duration(float64(t.Queued)*scale)
		} else {
			t.CPU = working
		}
	}
	t.CPU = min(t.CPU, t.Busy)
	t.Queued = min(t.Queued, t.Busy-t.CPU)
}

// AddHostUsage counts what a thread or process of the host's used for the stage.
func (s *Stage) AddHostUsage(used Usage) {
	s.usage.hosted.Store(true)
	s.usage.add(used)
}

// AddLatency says that so much of a native stage's busy time, outside its native jobs, went on
// waiting for a device or a server.
func (s *Stage) AddLatency(d time.Duration) { s.usage.waited.Add(int64(d)) }

// Calling counts the calls of the stage's function that begin in this process or, if negative, end.
func (s *Stage) Calling(n int) { s.usage.calls.Add(int64(n)) }

// SawLock records a look at the host's global lock, if the stage's function is running.
func (s *Stage) SawLock(held bool) {
	if s.usage.calls.Load() > 0 {
		s.usage.looks.Add(1)
		if held {
			s.usage.held.Add(1)
		}
	}
}

// sampleEvery keeps the system calls of a sample, about 20 µs, to a thousandth of a stage's time.
const sampleEvery = 20 * time.Millisecond

var processStart = time.Now()

// Sample runs a native job, and now and then measures how much of it computes.
func (s *Stage) Sample(job func()) {
	u, now := &s.usage, int64(time.Since(processStart))
	if due := u.sampleAt.Load(); !measuresThreads || now < due || !u.sampleAt.CompareAndSwap(due, now+int64(sampleEvery)) || u.hosted.Load() {
		job()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, before := time.Now(), threadUsage()
	job()
	u.add(threadUsage().since(before))
	u.sampled.Add(int64(time.Since(start)))
}

func (u Usage) since(before Usage) Usage {
	return Usage{max(u.CPU-before.CPU, 0), max(u.Queued-before.Queued, 0)}
}

// A ThreadMeter measures a thread of the host's from within its calls, which run on that thread.
// The zero value is ready.
type ThreadMeter struct {
	thread int
	at     time.Time
	total  Usage
}

// Read returns what the calling thread has used since the last reading. If that is more recent than
// a span, it returns nothing, and leaves the rest for the next.
func (m *ThreadMeter) Read(span time.Duration) Usage {
	if time.Since(m.at) < span {
		return Usage{}
	}
	before := *m
	if *m = (ThreadMeter{threadID(), time.Now(), threadUsage()}); m.thread != before.thread {
		return Usage{}
	}
	return m.total.since(before.total)
}

// A LockProbe finds out whether the host's global lock, such as Python's GIL, is taken. A thread that
// returns to the host must get that lock, so it has slept by its next call only if another had it.
// The zero value is ready.
type LockProbe struct {
	thread int // 0 unless a look is under way.
	sleeps int64
}

// Leave begins a look, as the thread returns to the host.
func (p *LockProbe) Leave() { p.thread, p.sleeps = threadID(), threadSleeps() }

// Return ends the look, if the calling thread began one.
func (p *LockProbe) Return() (held, looked bool) {
	left := p.thread
	if p.thread = 0; left == 0 || left != threadID() {
		return false, false
	}
	return threadSleeps() != p.sleeps, true
}

// A Kind says what a stage's time goes on, and so what would speed it up.
type Kind int

// The kinds of stage.
const (
	Computing Kind = iota // More workers help, up to the cores.
	Waiting               // More workers help, far beyond the cores.
	HoldsGIL              // More threads do not help.
)

func (k Kind) String() string { return [...]string{"computes", "waits", "holds the GIL"}[k] }

// Kind classifies the time of a stage that had so many workers busy on average.
func (t Totals) Kind(workers float64) Kind {
	// Threads that queue for the lock sleep, so they would pass for waiting. The stage is taken for
	// the holder if it uses most of one core, and no more.
	cores := max(workers, 1) * share(t.CPU, t.Busy)
	wanted := max(workers, 1) * share(t.CPU+t.Queued, t.Busy)
	switch {
	case t.GILSamples >= 3 && t.GILHeld > 0.65 && wanted > 0.5 && cores < 1.25:
		return HoldsGIL
	case t.Busy > 0 && share(t.CPU, t.Busy-t.Queued) < 0.5:
		return Waiting
	}
	return Computing
}

func share(part, whole time.Duration) float64 { return float64(part) / float64(max(whole, 1)) }
