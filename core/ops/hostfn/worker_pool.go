package hostfn

import (
	"slices"
	"sync"

	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/tune"
)

// A WorkerPool is the host threads that run one function for one stream.
type WorkerPool struct {
	scope    *core.Scope
	function *Function
	sizer    tune.JobSizer

	fixedWidth int // How many calls may run at once, unless there is a tunable.
	tunable    *tune.Tunable
	processes  bool    // The threads pass their tasks on to other processes.
	Seed       *uint64 // Set if the function draws.

	mu        sync.Mutex
	all, idle []*core.Worker
}

// NewWorkerPool returns a pool for Apply, as wide as num_parallel_calls says. Threads start when they are needed.
func NewWorkerPool(s *core.Scope, f *Function, parallelCalls *int, processes bool) *WorkerPool {
	mem.SpaceOutCollections()
	c := &WorkerPool{scope: s, function: f, sizer: tune.NewJobSizer(s.MemoryLimit), fixedWidth: CallWidth(parallelCalls), processes: processes}
	if most := c.fixedWidth; ops.Tuned(parallelCalls) {
		if processes {
			most = min(most, mostProcessesEach*s.Threads)
		}
		c.tunable = s.Tunable(c.class(), most)
	}
	return c
}

// NewOnDemandPool returns a pool whose owner decides how many calls run at once, and makes each with call.
func NewOnDemandPool(s *core.Scope, f *Function) *WorkerPool {
	return &WorkerPool{scope: s, function: f}
}

func (c *WorkerPool) class() tune.Class {
	if c.processes {
		return tune.Processes
	}
	return tune.Threads
}

// width returns how many calls may run at once, as things stand.
func (c *WorkerPool) width() int {
	if c.tunable != nil {
		return c.tunable.Width()
	}
	return c.fixedWidth
}

func (c *WorkerPool) acquire() (w *core.Worker, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		c.all = append(c.all, c.scope.StartWorker(c.function.Slot))
		return c.all[len(c.all)-1], true
	}
	w = c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return w, false
}

// release also ends the threads that the tuner has left idle. It keeps twice the width, so that a
// trial does not cost them what they hold, such as a connection each.
func (c *WorkerPool) release(w *core.Worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, w)
	for c.tunable != nil && len(c.idle) > 0 && len(c.all) > 2*c.width()+2 {
		oldest := c.idle[0]
		oldest.Stop()
		c.idle, c.all = c.idle[1:], slices.DeleteFunc(c.all, func(w *core.Worker) bool { return w == oldest })
	}
}

// Stop ends the threads, and does not wait for them.
func (c *WorkerPool) Stop() {
	for _, w := range c.all {
		w.Stop()
	}
}
