package core

import (
	"errors"

	"headrace/core/admission"
	"headrace/core/tune"
)

// A JobMemory is one job's draw on the memory limit. A job starts on an estimate from the jobs before
// it, and claims what it really needs as it finds out, from a header or a shape, before it takes it.
//
// A claim may wait, so the job must then hold nothing that another job waits for: see admission.Grant.
// Only the job's own goroutine uses its JobMemory. Claim and Expect do nothing on a nil one.
type JobMemory struct {
	Records int // How many the job reads, if it is a source's and knows.

	stage      *Parallel
	slot       *slot
	grant      admission.Grant
	need, peak int64 // What is claimed, and the most that has been.
	divisible  bool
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

// Yield gives back all that the job has been granted, once it has emitted its output so far.
func (m *JobMemory) Yield() {
	m.release()
	m.stage.scope.WakeClaims()
}

func (m *JobMemory) release() {
	m.need = 0
	m.grant.Release()
}

// A photograph of 24 megapixels has a file of about 5 MiB, and takes up to 40 times that to decode. Room is
// left for it as soon as such a file is read, or files that were read ahead would have taken it.
const largePhotograph, photographExpansion = 5 << 20, 40

func (m *JobMemory) await() error {
	s := m.stage.scope
	if m.need > m.peak {
		m.peak = m.need
		s.ExpectJob(m.need)
	}
	if s.Decoding && m.Records > 0 {
		s.ExpectJob(min(m.need/int64(m.Records), largePhotograph) * photographExpansion)
	}
	if m.grant.Try(m.need, m) {
		return nil
	}
	defer s.Stage.WaitedSince(tune.Now())
	if m.slot.hasCore {
		m.stage.leaveCore(m.slot)
		defer m.stage.takeCore(m.slot)
	}
	return m.grant.Wait(s.Context, m.need, m)
}

// Urgency implements admission.Claimant.
func (m *JobMemory) Urgency() (wanted, next bool) {
	p := m.stage
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wanted, p.window[0] == m.slot
}

func (s *Scope) tooLarge(need int64) error {
	return Errorf(MemoryError, "%s: one element, or one block of a file, needs at least %s while it is made, which does not fit "+
		"the memory limit of %s beside %s of windows, batches and caches. Raise memory_limit, or make the elements smaller.",
		s.Node.Name, tune.FormatBytes(need), tune.FormatBytes(s.MemoryLimit), tune.FormatBytes(s.Held()))
}
