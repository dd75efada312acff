package core

import (
	"sync"
	"sync/atomic"
	"time"

	"headrace/core/tune"
)

// Parallel is the one ordered parallel stage. It is a Stream, closed only after its scope has ended.
//
// Each worker feeds itself, so a job never changes goroutine. Only the worker that holds feeding
// waits for room, and only the consumer waits for output, so each signal has one listener.
type Parallel struct {
	work     Work
	scope    *Scope
	group    Group
	room     signal
	output   signal
	feeding  sync.Mutex
	jobBytes *atomic.Int64 // About the most that a recent job has made, or 0 before the first.

	// The latest job began by waiting, so the next takes no core until it has. In the queue for one, jobs would
	// bunch up, make their requests together, and leave the cores idle until those were answered.
	waitsAtOnce atomic.Bool

	mu              sync.Mutex
	limits          limits
	window          []*slot
	bytes, elements int
	started, idle   int
	waiters, spares int  // The jobs that are in WaitFor, and the workers that have been added for such jobs.
	fullAt          int  // How many jobs the window had when the feeder last found no room.
	fed             bool // Feed has returned an error.
	flowControl

	wakesFeeder, wakesConsumer bool // Once mu is unlocked.
}

// unlock unlocks mu, and only then wakes anyone. Waking a thread takes far longer than all else that is done
// under the lock, which every worker needs.
func (p *Parallel) unlock() {
	feeder, consumer := p.wakesFeeder, p.wakesConsumer
	p.wakesFeeder, p.wakesConsumer = false, false
	p.mu.Unlock()
	if feeder {
		p.room.raise()
	}
	if consumer {
		p.output.raise()
	}
}

type slot struct {
	chunks []sizedChunk
	done   bool
	err    error

	bytes, elements int // All that the job has made.
	memory          JobMemory
	takesCore       bool
	hasCore         bool

	began  time.Time     // Until the job first waits, if its stage has Waiters.
	waited time.Duration // In WaitFor.
}

type sizedChunk struct {
	*Chunk
	size int
}

// Start starts a stage. Workers are added as they are needed.
func (s *Scope) Start(work Work) *Parallel {
	work.tunable = work.tunableIn(s)
	p := &Parallel{work: work, scope: s, room: newSignal(), output: newSignal(), flowControl: flowControl{unasked: work.SlowStart}}
	if work.tunable != nil {
		p.jobBytes = &work.tunable.JobBytes
		p.setOpen(true)
		work.tunable.Attach(p)
		return p
	}
	if p.jobBytes = new(atomic.Int64); work.class < tune.Threads {
		s.Stage.Widen(work.Workers)
	} else if !s.Inner {
		s.Stage.SetCalls(work.Workers)
	}
	p.setLimits(work.fixedLimits())
	return p
}

// ApplySetting implements tune.Listener.
func (p *Parallel) ApplySetting(to tune.Setting) { p.setLimits(p.work.limitsAt(to, p.scope.Run)) }

func (p *Parallel) setLimits(to limits) {
	p.mu.Lock()
	defer p.unlock()
	p.limits, p.wasFull = to, false
	p.updateStall()
	p.scope.Stage.SetDepth(p.work.class, to.jobs)
	p.addWorker()
	p.wakesFeeder = true
}

// addWorker keeps one worker ready for the next job, if there may be another.
func (p *Parallel) addWorker() {
	if p.idle == 0 && p.started < p.limits.workers && !p.fed {
		p.started++
		p.idle++
		p.group.Go(p.scope.Run, p.serve)
	}
}

func (p *Parallel) serve() {
	var slice tune.TimeSlice
	for {
		job, slot := p.nextJob()
		if job == nil {
			return
		}
		slice.Renew()
		spent, err := p.run(job, slot)
		if p.work.tunable != nil {
			p.work.tunable.Finished(slot.elements, spent)
		}
		size := max(int64(slot.bytes), slot.memory.peak, p.jobBytes.Load()*7/8, 1)
		if p.jobBytes.Swap(size) == 0 && p.work.tunable != nil {
			p.work.tunable.Refresh() // Its other streams may have held back on a guess.
		}
		p.mu.Lock()
		p.idle++
		p.finish(slot, err)
		p.unlock()
	}
}

// run returns the job's time, with any wait for a core.
func (p *Parallel) run(job Job, to *slot) (_ time.Duration, err error) {
	whole := func() error { return job(func(c *Chunk) { p.add(to, c) }) }
	if p.work.fetches {
		return 0, Safely(whole)
	}
	if p.work.tunable != nil {
		p.work.tunable.Running.Add(1)
		defer p.work.tunable.Running.Add(-1)
	}
	start := tune.Now()
	perform := func() { err = p.timed(whole) }
	if to.takesCore && !p.waitsAtOnce.Load() {
		p.takeCore(to)
	}
	defer p.leaveCore(to)
	if p.work.Waiters > 0 {
		to.began = tune.Now()
		defer p.noteEnd(to)
	}
	if p.work.Native {
		p.scope.Stage.SampleWaiting(perform, &to.waited)
	} else {
		perform()
	}
	return time.Since(start), err
}

func (p *Parallel) takeCore(job *slot) {
	p.scope.cores <- struct{}{}
	job.hasCore = true
}

func (p *Parallel) leaveCore(job *slot) {
	if job.hasCore {
		<-p.scope.cores
		job.hasCore = false
	}
}

func (p *Parallel) finish(ended *slot, err error) {
	ended.done, ended.err = true, err
	ended.memory.release()
	for p.ready < len(p.window) && p.window[p.ready].done {
		p.ready++
	}
	passed := p.passEmptyJobs(ended)
	if p.ready > 0 || len(p.window) > 0 && len(p.window[0].chunks) > 0 {
		p.wakeConsumer(p.window[0])
	}
	if p.shortOfMemory || passed && p.hasRoom() {
		p.wakesFeeder = true
	}
	p.scope.WakeClaims()
}

// passEmptyJobs drops finished jobs with no output left from the window's head, and reports whether there
// were any. A consumer that waits then sleeps through them, except at a tuned stage, whose tunable learns
// from its visits. One that has left with a job's last chunk would not free its place until the next visit.
func (p *Parallel) passEmptyJobs(ended *slot) (passed bool) {
	sleeps, left := p.wanted && p.work.tunable == nil, !p.wanted && ended == p.window[0] && ended.elements > 0
	for (sleeps || left) && p.ready > 0 && len(p.window[0].chunks) == 0 && p.window[0].err == nil {
		shift(&p.window)
		p.ready--
		passed = true
	}
	return passed
}

func (p *Parallel) timed(f func() error) error {
	if p.work.delivers { // It is no stage of the plan.
		return Safely(f)
	}
	start := tune.Now()
	err := Safely(f)
	p.scope.Stage.Worked(start, time.Since(start))
	return err
}

func (p *Parallel) nextJob() (job Job, next *slot) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if next = p.awaitRoom(); next == nil {
		return nil, nil
	}
	err := p.timed(func() (err error) {
		job, err = p.work.Feed(&next.memory)
		return err
	})

	p.mu.Lock()
	defer p.unlock()
	p.window = append(p.window, next)
	if err != nil {
		p.fed = true
		p.setOpen(false)
		p.finish(next, err)
		return nil, nil
	}
	p.idle--
	p.addWorker()
	return job, next
}

func (p *Parallel) add(to *slot, c *Chunk) {
	size := c.Size()
	p.mu.Lock()
	defer p.unlock()
	to.chunks = append(to.chunks, sizedChunk{c, size})
	to.bytes, to.elements = to.bytes+size, to.elements+c.Len()
	p.hold(size, c.Len())
	p.wakeConsumer(to)
}

func (p *Parallel) hold(bytes, elements int) {
	p.bytes += bytes
	p.elements += elements
	p.scope.AddBuffered(int64(bytes))
}

func (p *Parallel) wakeConsumer(changed *slot) {
	if p.wanted && p.window[0] == changed {
		p.setWanted(false)
		p.wakesConsumer = true
	}
}

// poll returns the next chunk or error, or neither if the consumer must wait.
func (p *Parallel) poll() (c *Chunk, err error) {
	p.mu.Lock()
	defer p.unlock()
	p.endSlowStart()
	for len(p.window) > 0 {
		head := p.window[0]
		if len(head.chunks) > 0 {
			if c != nil {
				break
			}
			next := shift(&head.chunks)
			c = next.Chunk
			p.hold(-next.size, -c.Len())
			continue
		}
		if c == nil {
			err = head.err
		}
		if !head.done || head.err != nil {
			break
		}
		shift(&p.window)
		p.ready--
	}
	p.setWanted(c == nil && err == nil)
	if p.open {
		p.work.tunable.Ready(p.ready, p.depth)
	}
	// Waking a thread can cost the consumer more than a small job does, so wake it for several.
	if (p.wanted || len(p.window) <= p.fullAt-p.fullAt/4) && p.hasRoom() {
		p.wakesFeeder = true
	}
	p.scope.WakeClaims()
	return c, err
}

// Next implements Stream.
func (p *Parallel) Next() (*Chunk, error) { return p.NextWithin(Forever) }

// NextWithin is Next, but returns ErrTimeout if nothing comes in time.
func (p *Parallel) NextWithin(timeout time.Duration) (*Chunk, error) {
	c, err := p.poll()
	if c != nil || err != nil {
		return c, err
	} else if timeout == 0 && p.scope.Context.Err() == nil {
		return nil, ErrTimeout
	}
	defer p.scope.Stage.WaitedSince(tune.Now())
	expired := after(timeout)
	for c == nil && err == nil {
		if err = await(p.scope.Context, p.output, expired); err == nil {
			c, err = p.poll()
		}
	}
	return c, err
}

// Close implements Stream.
func (p *Parallel) Close() {
	if p.work.tunable != nil {
		p.work.tunable.Detach(p)
	}
	p.group.Wait()
	if p.work.Close != nil {
		p.work.Close()
	}
	p.mu.Lock()
	defer p.unlock()
	for _, slot := range p.window {
		for _, c := range slot.chunks {
			c.Release()
		}
	}
	p.window, p.ready = nil, 0
	p.hold(-p.bytes, -p.elements)
	p.setOpen(false)
	p.setWanted(false)
}
