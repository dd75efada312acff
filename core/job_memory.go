package core

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"headrace/core/tune"
)

// A JobMemory is one job's draw on the memory limit. A job starts on an estimate from the jobs before
// it, and claims what it really needs as it finds out, from a header or a shape, before it takes it.
//
//  1. A claim that fits, with room left for the largest job so far, is granted at once.
//  2. The job that its stage's consumer waits for may use that room.
//  3. It may pass the limit only while the pipeline's consumer waits too, and no other job that has
//     claimed is running. So one job at a time does.
//  4. A job that waits holds no core, and nothing that another job waits for.
//
// Running jobs end or come to wait, so by 3 and 4 a waiting consumer is always served. Only the job's
// own goroutine uses its JobMemory. Claim and Expect do nothing on a nil one.
type JobMemory struct {
	Records int // How many the job reads, if it is a source's and knows.

	stage      *Parallel
	slot       *slot
	need, peak int64 // What is claimed, and the most that has been.
	granted    int64 // Counted in the ledger. The job needs no leave for this much.
	divisible  bool
	counted    bool // Among the running jobs that have claimed.
	err        error
}

// ErrDivide tells a divisible job to start again on less.
var ErrDivide = errors.New("the job is too large to run as one")

// Begin starts an attempt at some of the job's input, and forgets the claims of the last. If the attempt
// is divisible, Claim gives ErrDivide for more than JobBytes.
func (m *JobMemory) Begin(divisible bool) {
	if m.need, m.divisible = 0, divisible; m.err == ErrDivide {
		m.err = nil
	}
}

// Claim implements mem.Claimer.
func (m *JobMemory) Claim(bytes int) error {
	if m == nil {
		return nil
	}
	s := m.stage.scope
	switch m.need += int64(bytes); {
	case bytes <= 0:
		return nil
	case m.err != nil:
	case m.divisible && m.need > s.JobBytes():
		m.err = ErrDivide
	case !s.CanHold(m.need):
		m.err = s.tooLarge(m.need)
	default:
		m.err = m.await()
	}
	return m.err
}

// Expect is Claim for an estimate, which is never a reason to refuse the job.
func (m *JobMemory) Expect(bytes int) error {
	if m == nil {
		return nil
	}
	if m.need += int64(bytes); m.err == nil {
		m.err = m.await()
	}
	return m.err
}

// Err returns the error that a claim has given, however the job's code has passed it on.
func (m *JobMemory) Err() error { return m.err }

// Yield gives back all that the job has leave for, once it has emitted its output so far.
func (m *JobMemory) Yield() {
	m.release()
	m.stage.scope.ledger.claims.wake()
}

func (m *JobMemory) release() {
	m.stage.grant(-m.granted)
	m.need, m.granted = 0, 0
	m.count(false)
}

func (m *JobMemory) count(running bool) {
	if change := flip(&m.counted, running); change != 0 {
		m.stage.scope.ledger.claims.running.Add(int32(change))
	}
}

// A photograph of 24 megapixels has a file of about 5 MiB, and takes up to 40 times that to decode. Room is
// left for it as soon as such a file is read, or files that were read ahead would have taken it.
const largePhotograph, photographExpansion = 5 << 20, 40

func (m *JobMemory) await() error {
	s := m.stage.scope
	if m.need > m.peak {
		m.peak = m.need
		raise(&s.ledger.largestJob, m.need)
		if s.Decoding && m.Records > 0 {
			raise(&s.ledger.largestJob, min(m.need/int64(m.Records), largePhotograph)*photographExpansion)
		}
	}
	if m.count(true); m.need <= m.granted || m.take() {
		return nil
	}
	defer s.Stage.WaitedSince(tune.Now())
	if m.slot.takesCore {
		<-s.cores
		defer func() { s.cores <- struct{}{} }()
	}
	claims := &s.ledger.claims
	m.count(false)
	claims.wake()
	claims.waiting.Add(1)
	defer claims.waiting.Add(-1)
	for changed := claims.next(); !m.take(); changed = claims.next() {
		select {
		case <-changed:
		case <-s.Context.Done():
			return context.Cause(s.Context)
		}
	}
	return nil
}

// take grants the job all that it needs, if the rules allow.
func (m *JobMemory) take() bool {
	run, more := m.stage.scope.Run, m.need-m.granted
	wanted, first := m.stage.standing(m.slot)
	claims := &run.ledger.claims
	claims.mu.Lock()
	defer claims.mu.Unlock()
	alone := claims.running.Load() == 0 || m.counted && claims.running.Load() == 1
	urgent := wanted && first && (run.fits(more) || alone && !claims.served.Load())
	if !urgent && !run.affords(more, wanted) {
		return false
	}
	m.granted = m.need
	m.stage.grant(more)
	m.count(true)
	return true
}

// claims is where the jobs of one run wait for memory. Its lock may be taken under a stage's.
type claims struct {
	running, waiting atomic.Int32
	served           atomic.Bool // The pipeline's consumer is not waiting.

	mu      sync.Mutex
	changed chan struct{}
}

// next returns a channel that the next wake closes.
func (c *claims) next() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// wake has the waiting jobs look again. It follows every change that could let one go by rule 3.
func (c *claims) wake() {
	if c.waiting.Load() == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

func raise(most *atomic.Int64, to int64) {
	for old := most.Load(); to > old && !most.CompareAndSwap(old, to); {
		old = most.Load()
	}
}

func (s *Scope) tooLarge(need int64) error {
	return Errorf(MemoryError, "%s: one element, or one block of a file, needs at least %s while it is made, which does not fit "+
		"the memory limit of %s beside %s of windows, batches and caches. Raise memory_limit, or make the elements smaller.",
		s.Node.Name, tune.FormatBytes(need), tune.FormatBytes(s.MemoryLimit), tune.FormatBytes(s.held()))
}
