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

// usage tells a stage's computing from its waiting. It covers native jobs, the host's calls and waits
// for a server. The rest of the stage's busy time is taken for computing.
type usage struct {
	wall, cpu, queued  atomic.Int64
	calls, looks, held atomic.Int64

	sampleAt atomic.Int64
	sampled  atomic.Pointer[sample]
}

// A sample sums the native jobs that were measured, with more weight on the later ones.
type sample struct {
	Usage
	wall time.Duration
}

func (u *usage) add(used Usage) {
	u.cpu.Add(int64(used.CPU))
	u.queued.Add(int64(used.Queued))
}

func (u *usage) fill(t *Totals) {
	rest := max(t.Busy-time.Duration(u.wall.Load()), 0)
	t.CPU = min(time.Duration(u.cpu.Load())+rest, t.Busy)
	t.Queued = min(time.Duration(u.queued.Load()), t.Busy-t.CPU)
	t.GILSamples = u.looks.Load()
	t.GILHeld = min(ratio(float64(u.held.Load()), float64(t.GILSamples)), 1)
}

// AddHostUsage counts what a thread or process of the host's used for the stage.
func (s *Stage) AddHostUsage(used Usage) { s.usage.add(used) }

// AddLatency says that so much of the stage's busy time, outside its native jobs, went on waiting for
// a device, a server or the host.
func (s *Stage) AddLatency(d time.Duration) { s.usage.wall.Add(int64(d)) }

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

// sampleEvery keeps the system calls of a sample, about 70 µs, to a thousandth of a core.
const sampleEvery = 70 * time.Millisecond

var processStart = time.Now()

// Now is time.Now for measuring spans. It reads one clock rather than two.
func Now() time.Time { return processStart.Add(time.Since(processStart)) }

// Sample runs a native job, and counts its use of a core. Now and then that is measured, and otherwise
// it is taken to be like that of the latest jobs that were.
func (s *Stage) Sample(job func()) { s.SampleWaiting(job, new(time.Duration)) }

// SampleWaiting is Sample for a job that adds up its own waits, which are then no part of the estimate.
func (s *Stage) SampleWaiting(job func(), waited *time.Duration) {
	u, start := &s.usage, Now()
	now := int64(start.Sub(processStart))
	if due := u.sampleAt.Load(); measuresThreads && now >= due && u.sampleAt.CompareAndSwap(due, now+int64(sampleEvery)) {
		latest := measure(job)
		if latest.wall -= *waited; *waited > 0 { // Its thread also ran and queued as it went to sleep and woke.
			latest.CPU = min(latest.CPU, latest.wall)
			latest.Queued = min(latest.Queued, latest.wall-latest.CPU)
		}
		if old := u.sampled.Load(); old != nil {
			latest = sample{Usage{latest.CPU + old.CPU*3/4, latest.Queued + old.Queued*3/4}, latest.wall + old.wall*3/4}
		}
		u.sampled.Store(&latest)
	} else {
		job()
	}
	spent := time.Since(start)
	used := Usage{CPU: spent - *waited}
	if like := u.sampled.Load(); like != nil {
		scale := ratio(float64(spent-*waited), float64(like.wall))
		used = Usage{time.Duration(scale * float64(like.CPU)), time.Duration(scale * float64(like.Queued))}
	}
	u.wall.Add(int64(spent))
	u.add(used)
}

func measure(job func()) sample {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The dear readings stay outside the span, since a thread often loses its core during them.
	queued, sleeps := threadQueued(), threadSleeps()
	cpu, start := threadCPU(), time.Now()
	job()
	wall := time.Since(start)
	cpu = threadCPU() - cpu
	// Some sandboxes count no sleeps at all.
	awake := sleeps > 0 && threadSleeps() == sleeps
	return sampleOf(wall, Usage{cpu, threadQueued() - queued}, awake)
}

// sampleOf divides up a job's time. What a hypervisor takes from a thread shows neither as CPU time nor
// in the queue, and would pass for waiting. But a job that stayed awake can only have lacked a core.
func sampleOf(wall time.Duration, used Usage, awake bool) sample {
	used.CPU = min(used.CPU, wall)
	if rest := wall - used.CPU; awake || used.Queued > rest {
		used.Queued = rest
	}
	return sample{Usage{used.CPU, max(used.Queued, 0)}, wall}
}

func threadUsage() Usage { return Usage{threadCPU(), threadQueued()} }

func (u Usage) since(before Usage) Usage {
	return Usage{max(u.CPU-before.CPU, 0), max(u.Queued-before.Queued, 0)}
}

// A ThreadMeter measures a thread of the host's from within its calls, which run on that thread.
// The zero value is ready.
type ThreadMeter struct {
	thread int
	at     time.Time
	cpu    time.Duration

	exact    Usage         // When the time in the queue was last read.
	due      time.Duration // The CPU time at which it is read again.
	queueing float64       // Its ratio to CPU time, up to then.
}

// queueEvery is the CPU time between readings of a thread's time in the queue, which cost 35 µs.
const queueEvery = 15 * time.Millisecond

// Read returns what the calling thread has used since the last reading. If that is more recent than
// a span, it returns nothing, and leaves the rest for the next.
func (m *ThreadMeter) Read(span time.Duration) Usage {
	elapsed := time.Since(m.at)
	if elapsed < span {
		return Usage{}
	}
	if thread := threadID(); thread != m.thread {
		now := threadUsage()
		*m = ThreadMeter{thread: thread, at: Now(), cpu: now.CPU, exact: now, due: now.CPU + queueEvery/16}
		return Usage{}
	}
	before := m.cpu
	if m.at, m.cpu = Now(), threadCPU(); m.cpu >= m.due {
		now := Usage{m.cpu, threadQueued()}
		used := now.since(m.exact)
		m.exact, m.due, m.queueing = now, m.cpu+min(2*used.CPU, queueEvery), ratio(float64(used.Queued), float64(used.CPU))
	}
	cpu := m.cpu - before
	return Usage{cpu, min(time.Duration(m.queueing*float64(cpu)), max(elapsed-cpu, 0))}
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
