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
	p, start := m.stage, tune.Now()
	p.countWaiter(1)
	if m.slot.takesCore {
		<-p.scope.cores
	}
	defer func() {
		if p.countWaiter(-1); m.slot.takesCore {
			defer p.scope.Stage.WaitedSince(tune.Now())
			p.scope.cores <- struct{}{}
		}
		m.slot.waited += time.Since(start)
	}()
	wait()
}

// countWaiter keeps a spare worker for each job that has waited at one time, so the stage grows just as wide as its
// waits are long.
func (p *Parallel) countWaiter(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiters += change; p.waiters <= p.spares || p.spares == p.work.Waiters {
		return
	}
	p.spares++
	p.limits.workers++
	p.limits.jobs += 2
	p.scope.Stage.Widen(p.limits.workers)
	p.scope.Stage.SetDepth(p.work.class, p.limits.jobs)
	p.addWorker()
	p.room.raise()
}
