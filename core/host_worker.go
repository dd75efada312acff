package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/admission"
	"headrace/core/traits"
	"headrace/core/tune"
)

// A Worker is the channel to one host thread that runs one function. Keeping to one thread keeps
// a generator's thread-bound objects valid.
type Worker struct {
	Slot    int64
	Returns traits.Function // What the step expects of the function.
	Memory  *mem.Account

	admission *admission.Controller
	retained  atomic.Int64
	stage     *tune.Stage
	reading   sync.Mutex
	meter     tune.ThreadMeter
	context   context.Context
	cancel    context.CancelCauseFunc
	tasks     *mailbox[Task]
	replies   *mailbox[Reply]
	dryRun    *DryRun
	owner     atomic.Pointer[ResultOwner]
}

// A ResultOwner chooses the memory to which a function's results are copied.
type ResultOwner interface {
	// Own is like column.Own. It is called on a thread of the host's, perhaps after its task has been given up.
	Own(a *mem.Account, results column.Column) column.Column
}

// A Task asks for one outcome for each of Elements elements.
type Task struct {
	Elements int
	Args     column.Column // The host's to keep. Absent for a generator.
	Batched  bool          // The rows of Args are one element.
	Skip     int64         // How many elements a generator must pass over first.
	Seeds    []uint64      // SeedWords for each element, if the function draws.
	Width    int           // How many calls of the function may run at once.
}

// SeedWords is how many random words a task gives for one element: enough to seed any generator.
const SeedWords = 4

// A Reply is the outcome of the next elements of a task. One of its first four fields is set.
type Reply struct {
	Rows    column.Column // One result a row.
	Dataset *Node
	Failure *Error
	Ended   bool // The generator has no more.

	Token int64         // Of Dataset.
	Fatal bool          // Failure ends the run, rather than one element.
	Spent time.Duration // In the function alone, without any wait for the host's own locks.
}

// Release frees a reply that nobody took over.
func (r *Reply) Release() {
	r.Rows.Release()
	if r.Dataset != nil {
		r.Dataset.Release()
	}
}

// StartWorker asks the host for a thread, which serves until it is stopped or the scope ends.
func (s *Scope) StartWorker(slot int64) *Worker {
	w := &Worker{Slot: slot, Memory: s.Memory, admission: &s.Controller, stage: s.Stage, tasks: newMailbox[Task](), replies: newMailbox[Reply]()}
	w.context, w.cancel = context.WithCancelCause(s.Context)
	w.Returns, w.dryRun = s.Node.Traits.Function, s.dryRun()
	context.AfterFunc(w.context, tune.AddHostWorker())
	s.Host.events.put(Event{Worker: w})
	return w
}

// Submit consumes a task.
func (w *Worker) Submit(t Task) {
	if w.dryRun.allows(&t) {
		w.tasks.put(t)
	} else {
		t.Args.Release()
	}
}

// Context returns that of the step which the worker serves.
func (w *Worker) Context() context.Context { return w.context }

// Await returns the next reply.
func (w *Worker) Await() (Reply, error) { return w.replies.take(w.context, Forever) }

// SetRetained counts memory that the worker will not give back between tasks, until it is stopped.
func (w *Worker) SetRetained(bytes int) {
	now := max(int64(bytes), w.retained.Load()*15/16)
	w.admission.AddHostRetained(now - w.retained.Swap(now))
}

// Stop ends the work, and frees whatever is in transit. It does not wait for the thread.
func (w *Worker) Stop() {
	w.cancel(ErrClosed)
	w.admission.AddHostRetained(-w.retained.Swap(0))
	for _, t := range w.tasks.close() {
		t.Args.Release()
	}
	for _, r := range w.replies.close() {
		r.Release()
	}
}

// NextTask is the host's side of Submit. It returns a task, ErrTimeout, or the end of the work.
func (w *Worker) NextTask(timeout time.Duration) (Task, error) {
	w.Measure(meterEvery)
	if err := w.Stopped(); err != nil {
		return Task{}, err
	}
	return w.tasks.take(w.context, timeout)
}

// meterEvery keeps the cost of measuring a quick function's thread under a hundredth of its time.
const meterEvery = 2 * time.Millisecond

// Measure counts what the calling thread, which is the worker's, has used. It does nothing if the
// last reading is more recent than a span.
func (w *Worker) Measure(span time.Duration) {
	w.reading.Lock()
	defer w.reading.Unlock()
	w.stage.AddHostUsage(w.meter.Read(span))
}

// Used counts what the function has used in another process.
func (w *Worker) Used(usage tune.Usage) { w.stage.AddHostUsage(usage) }

// SetOwner sets the owner of the next results, which may be nil.
func (w *Worker) SetOwner(owner ResultOwner) { w.owner.Store(&owner) }

// Own returns a copy of the next results, which the host has lent.
func (w *Worker) Own(results column.Column) column.Column {
	if owner := w.owner.Load(); owner != nil && *owner != nil {
		return (*owner).Own(w.Memory, results)
	}
	return column.Own(w.Memory, results)
}

// Post is the host's side of Await. It consumes the reply, and returns Stopped.
func (w *Worker) Post(r Reply) error {
	if !w.replies.put(r) {
		r.Release()
	}
	return w.Stopped()
}

// Stopped returns an error once no more replies are wanted.
func (w *Worker) Stopped() error { return context.Cause(w.context) }
