package core

import (
	"time"

	"headrace/core/tune"
)

// WaitFor runs a part of a job that waits for a disk or a network, and claims no memory. Meanwhile the job gives up its
// core, and the stage may start another job, up to its Work's Waiters. m may be nil.
func (m *JobMemory) WaitFor(wait func()) {
	if m == nil {
		wait()
		return
	}
	p, job, start := m.stage, m.slot, tune.Now()
	if !job.began.IsZero() {
		p.waitsAtOnce.Store(start.Sub(job.began) < moment)
		job.began = time.Time{}
	}
	p.countWaiter(1)
	p.leaveCore(job)
	defer func() {
		if p.countWaiter(-1); job.takesCore {
			defer p.scope.Stage.WaitedSince(tune.Now())
			p.takeCore(job)
		}
		job.waited += time.Since(start)
	}()
	wait()
}

// moment is so little work that it may be done without a core.
const moment = 500 * time.Microsecond

// noteEnd has the next job take a core from its start, if one has ended that never waited.
func (p *Parallel) noteEnd(ended *slot) {
	if !ended.began.IsZero() {
		p.waitsAtOnce.Store(false)
	}
}

// countWaiter keeps a spare worker for each job that has waited at one time, so the stage grows just as wide as its
// waits are long.
func (p *Parallel) countWaiter(change int) {
	p.mu.Lock()
	defer p.unlock()
	if p.waiters += change; p.waiters <= p.spares || p.spares == p.work.Waiters {
		return
	}
	p.spares++
	p.limits.workers++
	p.limits.jobs += 2
	p.scope.Stage.Widen(p.limits.workers)
	p.scope.Stage.SetDepth(p.work.class, p.limits.jobs)
	p.addWorker()
	p.wakesFeeder = true
}
