package hostfn

import (
	"math"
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
	batches    *batchPlanner

	mu        sync.Mutex
	all, idle []*core.Worker
}

// A task costs a worker process and its thread about a millisecond, so it is this many times as long and as large as a job.
const processTimeScale, processBytesScale = 12, 3

// NewWorkerPool returns a pool for Apply, as wide as num_parallel_calls says. Threads start when they are needed.
func NewWorkerPool(s *core.Scope, f *Function, parallelCalls *int, processes bool) *WorkerPool {
	mem.SpaceOutCollections()
	c := &WorkerPool{scope: s, function: f, sizer: tune.NewJobSizer(s.MemoryLimit), fixedWidth: CallWidth(parallelCalls), processes: processes}
	if processes {
		c.sizer.Enlarge(processBytesScale)
	}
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

func (p *WorkerPool) class() tune.Class {
	if p.processes {
		return tune.Processes
	}
	return tune.Threads
}

// width returns how many calls may run at once, as things stand.
func (p *WorkerPool) width() int {
	if p.tunable != nil {
		return p.tunable.Width()
	}
	return p.fixedWidth
}

// mostTasks returns how many tasks may be under way at once, in the pools of all lanes together.
func (p *WorkerPool) mostTasks() int {
	switch width := p.width(); {
	case width == 0: // Its owner decides.
		return math.MaxInt
	case p.processes:
		return width + tune.SpareTasks(width)
	default:
		return width
	}
}

func (p *WorkerPool) acquire() (w *core.Worker, fresh bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		p.all = append(p.all, p.scope.StartWorker(p.function.Slot))
		return p.all[len(p.all)-1], true
	}
	w = p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return w, false
}

// release also ends the threads that the tuner has left idle. It keeps twice the width, so that a
// trial does not cost them what they hold, such as a connection each.
func (p *WorkerPool) release(w *core.Worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	for p.tunable != nil && len(p.idle) > 0 && len(p.all) > 2*p.width()+2 {
		oldest := p.idle[0]
		oldest.Stop()
		p.idle, p.all = p.idle[1:], slices.DeleteFunc(p.all, func(w *core.Worker) bool { return w == oldest })
	}
}

// Stop ends the threads, and does not wait for them.
func (p *WorkerPool) Stop() {
	for _, w := range p.all {
		w.Stop()
	}
}
