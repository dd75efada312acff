package core

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A Job is a piece of a stage's work. It is always run once, and frees what it holds.
type Job func(emit Emit) error

// Passing returns the job that only hands a chunk on.
func Passing(c *Chunk) Job {
	return func(emit Emit) error {
		emit(c)
		return nil
	}
}

// Work describes a stage whose jobs run in parallel, and whose output keeps their order.
type Work struct {
	// Feed returns the next job, or io.EOF. It is called by one goroutine at a time.
	Feed func() (Job, error)

	// Close frees what Feed uses, once no job is running. It may be nil.
	Close func()

	Workers int  // How many jobs may run at once.
	Spare   int  // How many more may begin, only to wait for their turn elsewhere.
	Native  bool // A job computes, so it takes one of the run's threads.

	// The reorder window holds at most Jobs jobs. With 0, a job starts only when the consumer waits.
	// Once it has one more than Workers, it also stops at Bytes of output. It always stops at
	// Elements. A limit of 0 on either is no limit.
	Jobs, Bytes, Elements int
}

// windowBytes keeps a window of large chunks short. More would only spill from the CPU's cache.
const windowBytes = 8 << 20

// NativeWork returns the settings for jobs that compute.
func (s *Scope) NativeWork(feed func() (Job, error), closeInput func()) Work {
	w := Work{Feed: feed, Close: closeInput, Workers: 1, Native: true}
	if s.Ahead {
		w.Workers, w.Jobs, w.Bytes = s.Threads, 4*s.Threads, windowBytes*s.Threads/2
	}
	return w
}

// PrefetchWork returns the settings that read input ahead by a number of elements or, with 0,
// by a few chunks.
func PrefetchWork(input Stream, elements int) Work {
	w := Work{Close: input.Close, Workers: 1, Jobs: elements, Elements: elements}
	if elements == 0 {
		w.Jobs, w.Bytes = 16, windowBytes
	}
	w.Feed = func() (Job, error) {
		c, err := input.Next()
		return Passing(c), err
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

// Parallel is the one ordered parallel stage. It is a Stream, closed only after its scope has ended.
//
// Each worker feeds itself, so a job never changes goroutine. Only the worker that holds feeding
// waits for room, and only the consumer waits for output, so each signal has one listener.
type Parallel struct {
	work    Work
	scope   *Scope
	group   Group
	room    signal
	output  signal
	feeding sync.Mutex

	mu              sync.Mutex
	window          []*slot
	bytes, elements int
	started, idle   int
	fullAt          int  // How many jobs the window had when the feeder last found no room.
	wanted          bool // The consumer is waiting.
	fed             bool // Feed has returned an error.
}

type slot struct {
	chunks []sizedChunk
	done   bool
	err    error
}

type sizedChunk struct {
	*Chunk
	size int
}

// A signal wakes one listener, now or at its next wait.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start starts a stage. Workers are added as they are needed.
func (s *Scope) Start(work Work) *Parallel {
	p := &Parallel{work: work, scope: s, room: newSignal(), output: newSignal(), started: 1, idle: 1}
	s.Stage.Widen(work.Workers)
	s.Stage.Deepen(work.Jobs)
	p.work.Workers += work.Spare
	p.group.Go(s.Run, p.serve)
	return p
}

func (p *Parallel) serve() {
	for {
		job, slot := p.nextJob()
		if job == nil {
			return
		}
		var err error
		run := func() {
			err = p.timed(func() error { return job(func(c *Chunk) { p.add(slot, c) }) })
		}
		if p.work.Native {
			p.scope.cores <- struct{}{}
			p.scope.Stage.Sample(run)
			<-p.scope.cores
		} else {
			run()
		}
		p.mu.Lock()
		slot.done, slot.err = true, err
		p.idle++
		p.wakeConsumer(slot)
		p.mu.Unlock()
	}
}

func (p *Parallel) timed(f func() error) error {
	start := time.Now()
	err := Safely(f)
	p.scope.Stage.Worked(start, time.Since(start))
	return err
}

func (p *Parallel) nextJob() (job Job, next *slot) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	if !p.awaitRoom() {
		return nil, nil
	}
	err := p.timed(func() (err error) {
		job, err = p.work.Feed()
		return err
	})

	p.mu.Lock()
	defer p.mu.Unlock()
	next = &slot{done: err != nil, err: err}
	p.window = append(p.window, next)
	if err != nil {
		p.fed = true
		p.wakeConsumer(next)
		return nil, nil
	}
	if p.idle--; p.idle == 0 && p.started < p.work.Workers {
		p.started++
		p.idle++
		p.group.Go(p.scope.Run, p.serve)
	}
	return job, next
}

func (p *Parallel) awaitRoom() bool {
	for p.scope.Context.Err() == nil {
		p.mu.Lock()
		fed, room := p.fed, p.hasRoom()
		p.fullAt = len(p.window)
		p.mu.Unlock()
		if fed || room {
			return !fed
		}
		select {
		case <-p.room:
		case <-p.scope.Context.Done():
		}
	}
	return false
}

func (p *Parallel) hasRoom() bool {
	w, jobs := &p.work, len(p.window)
	surplus := p.scope.Memory.Used() < p.scope.MemoryLimit
	switch {
	case jobs == 0 && p.wanted:
		return true
	case !surplus, jobs >= w.Jobs, w.Elements > 0 && p.elements >= w.Elements:
		return false
	}
	return w.Bytes == 0 || p.bytes < w.Bytes || jobs <= w.Workers
}

func (p *Parallel) add(to *slot, c *Chunk) {
	size := c.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	to.chunks = append(to.chunks, sizedChunk{c, size})
	p.bytes += size
	p.elements += c.Len()
	p.wakeConsumer(to)
}

func (p *Parallel) wakeConsumer(changed *slot) {
	if p.wanted && p.window[0] == changed {
		p.output.raise()
	}
}

// poll returns the next chunk or error, or neither if the consumer must wait.
func (p *Parallel) poll() (c *Chunk, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.window) > 0 {
		head := p.window[0]
		if len(head.chunks) > 0 {
			if c != nil {
				break
			}
			next := shift(&head.chunks)
			c = next.Chunk
			p.bytes -= next.size
			p.elements -= c.Len()
			continue
		}
		if c == nil {
			err = head.err
		}
		if !head.done || head.err != nil {
			break
		}
		shift(&p.window)
	}
	p.wanted = c == nil && err == nil
	// Waking a thread can cost the consumer more than a small job does, so wake it for several.
	if (p.wanted || len(p.window) <= p.fullAt-p.fullAt/4) && p.hasRoom() {
		p.room.raise()
	}
	return c, err
}

// ErrTimeout is returned by a wait that gave up, and may be tried again.
var ErrTimeout = errors.New("timed out")

// Next implements Stream.
func (p *Parallel) Next() (*Chunk, error) { return p.NextWithin(Forever) }

// NextWithin is Next, but returns ErrTimeout if nothing comes in time.
func (p *Parallel) NextWithin(patience time.Duration) (*Chunk, error) {
	c, err := p.poll()
	if c != nil || err != nil {
		return c, err
	}
	defer p.scope.Stage.WaitedSince(time.Now())
	expired := after(patience)
	for c == nil && err == nil {
		if err = await(p.scope.Context, p.output, expired); err == nil {
			c, err = p.poll()
		}
	}
	return c, err
}

// Forever is the patience that never runs out.
const Forever time.Duration = -1

func after(patience time.Duration) <-chan time.Time {
	if patience < 0 {
		return nil
	}
	return time.After(patience)
}

func await(ctx context.Context, s signal, expired <-chan time.Time) error {
	select {
	case <-s:
		return nil
	case <-expired:
		return ErrTimeout
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close implements Stream.
func (p *Parallel) Close() {
	p.group.Wait()
	if p.work.Close != nil {
		p.work.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, slot := range p.window {
		for _, c := range slot.chunks {
			c.Release()
		}
	}
	p.window = nil
}
