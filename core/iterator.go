package core

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/storage/localcopy"
	"headrace/core/launcher"
	"headrace/core/state"
	"headrace/core/tune"
)

// RunOptions say which run of a dataset an iterator is.
type RunOptions struct {
	Epoch       int64
	DefaultSeed *int64  // Replaces the dataset's.
	State       *State  // Overrides both.
	Allowed     Allowed // How the pipeline may differ from the one that saved State.
	AfterEnd    bool    // State is at its epoch's end, so the run is the next epoch, unless a take is now longer.
	HeldMemory  bool    // See mem.Account.PreferPinned.
	ChunkRows   int     // If positive, the most elements in any chunk. It never changes the output.
	Gated       bool    // Next gives only what Allow has let through.

	Group launcher.Group // The host's process group, whose ranks may share the machine.
}

// mostUnread is how many delivered chunks a state can be taken from before.
const mostUnread = 64

// An Iterator is one run of a dataset. It starts at the first Next. Its methods are safe to call
// from any goroutine.
type Iterator struct {
	*Run
	root    *Node
	opened  *Node   // root, or its earlierPlan.
	steps   []*Node // Those that start describes.
	scope   Scope
	start   State
	stop    context.CancelCauseFunc // Tells the host that the run has stopped.
	closing sync.Once
	tuning  Group

	contents func() []state.Contents // Of each of steps.

	reading  sync.Mutex // Held for the whole of a Next, so that Close can wait for it.
	delivery lastStage
	ended    error
	gate     *gate // nil unless the run is gated.

	mu        sync.Mutex
	clock     tune.Clock
	consumer  consumer
	oldest    Point // Before the first of delivered.
	delivered []delivered
	outcome   error // Why Next will give no more, unless that is Close.
}

// A lastStage is the last stage of a run.
type lastStage interface {
	NextWithin(timeout time.Duration) (*Chunk, error)
	Close()
}

type delivered struct {
	mark     Mark
	elements int
	origins  chunkOrigins // Empty but for the latest mostWithOrigins.
}

// NewIterator checks that a dataset can run, and retains it.
func NewIterator(root *Node, options RunOptions) (*Iterator, error) {
	steps := shapingSteps(root)
	first, err := startingState(root, steps, options)
	if err != nil {
		return nil, err
	}
	contents := contentsOnce(root, steps)
	var earlier *earlierPlan
	if options.State != nil {
		if earlier, err = resume(root, steps, &first, options, contents); err != nil {
			return nil, asStateError(err)
		}
	}
	run, opened := newRun(root, options), root
	if earlier != nil {
		earlier.shareWith(run)
		opened = earlier.root
	}
	for i, n := range steps {
		if options.State != nil {
			run.resultTypes[n].saved = options.State.Steps[i].Returns.Type
		}
	}
	it := &Iterator{Run: run, root: root.Retain(), opened: opened, steps: steps, start: first, oldest: PointAt(first.Position)}
	it.consumer, it.contents = newConsumer(root, run.stages), contents
	it.scope = Scope{Run: run, Stage: &tune.Stage{}, Seed: uint64(first.Seed), Epoch: uint64(first.Epoch), Ahead: run.Optimize}
	run.tuner.Watch(it.scope.Stage, &root.original.history)
	it.scope.Context, run.abort = context.WithCancelCause(localcopy.With(context.Background(), run.localCopy))
	run.Host.stopped, it.stop = context.WithCancelCause(context.Background())
	if options.Gated {
		it.gate = newGate(&it.scope)
	} else {
		root.Ranks.warn(&run.Notices)
	}
	if first.Finished {
		it.ended, it.outcome = io.EOF, io.EOF
	}
	return it, nil
}

// RowType returns the type of the rows that Next gives, or nil if only a run can tell.
func (it *Iterator) RowType() *column.Type {
	it.mu.Lock()
	defer it.mu.Unlock()
	// A function may turn batches into plain elements, or return a dataset of batches. The size of
	// an inner batch is in the plan's type, but not in a chunk's. No chunk can differ after the end.
	if (it.root.CallsHost || it.root.Depth > 1) && !errors.Is(it.outcome, io.EOF) {
		return nil
	}
	return it.root.Example()
}

// startDelivery starts the stage that keeps all work off the caller's thread.
func (it *Iterator) startDelivery() lastStage {
	opened := Lazy(func() (Stream, error) { return it.scope.Open(it.opened, it.start.Position) })
	work := PrefetchWork(Each(opened, func(c *Chunk, emit Emit) error {
		if c.Fault == nil {
			c.Data = column.Own(it.Memory, c.Data)
		} else if !c.Fault.OfElement() {
			return c.Fault // Delivered as an element, it would be passed over by a restore.
		}
		emit(c)
		return nil
	}), 0)
	if work.delivers = true; !it.Optimize {
		work.Workers, work.Jobs = 1, 0
	}
	it.tuning.Go(it.Run, func() { it.tuner.Run(it.scope.Context, it.Notices.Tuned, it.CollectGarbage) })
	stage := it.scope.Start(work)
	if it.gate == nil {
		return stage
	}
	it.gate.start(stage)
	return it.gate
}

// A Delivery is the consumer's to keep: nobody else can see its buffers.
type Delivery struct {
	Rows    column.Column
	Batched bool // The rows together are one element.
}

// Next returns the next elements, or ErrTimeout, or io.EOF. A failed element is returned as its
// error, and the run goes on. Every other error is final, and stops the work.
func (it *Iterator) Next(timeout time.Duration) (Delivery, error) {
	it.reading.Lock()
	defer it.reading.Unlock()
	if it.ended != nil {
		return Delivery{}, it.ended
	}
	if it.delivery == nil {
		it.delivery = it.startDelivery()
	}
	asked := tune.Now()
	c, err := it.delivery.NextWithin(timeout)
	if timeout == 0 && errors.Is(err, ErrTimeout) {
		return Delivery{}, err // A look that finds nothing is no wait, and does not end a training step.
	}
	it.record(asked, c, err)
	switch {
	case err == nil && c.Fault == nil:
		return Delivery{c.Data, c.Depth > 0}, nil
	case err == nil:
		return Delivery{}, withSkipHint(c.Fault)
	case errors.Is(err, io.EOF):
		it.ended = err
	case !errors.Is(err, ErrTimeout):
		it.ended = err
		it.abort(ErrClosed) // Or earlier stages would go on filling buffers that nobody can read.
	}
	return Delivery{}, err
}

func withSkipHint(fault *Error) *Error {
	if fault.Kind != DataError {
		return fault
	}
	return Errorf(DataError, "%s\nAdd .ignore_errors() to skip such elements.", fault.Message)
}

func (it *Iterator) record(asked time.Time, c *Chunk, err error) {
	it.mu.Lock()
	defer it.mu.Unlock()
	now := tune.Now()
	it.clock.Waited(asked, now)
	it.consumer.called(asked, now, errors.Is(err, ErrTimeout))
	if c == nil {
		if !errors.Is(err, ErrTimeout) && !errors.Is(err, ErrClosed) {
			it.outcome = err
		}
		return
	}
	it.delivered = append(it.delivered, delivered{c.Mark, c.Len(), originsOf(c)})
	if stale := len(it.delivered) - 1 - mostWithOrigins; stale >= 0 {
		it.delivered[stale].origins.release()
	}
	if len(it.delivered) > mostUnread {
		dropped := shift(&it.delivered)
		it.oldest = dropped.mark.After(dropped.elements - 1)
	}
}

// lastUsed finds the element before the last unread of those that Next has returned. A failed
// element counts as one, and so does the end or a final error. If that element is older than all of
// delivered, chunk is nil and element is negative: -1 for the one just before.
func (it *Iterator) lastUsed(unread int) (chunk *delivered, element int) {
	if it.outcome != nil && unread > 0 {
		unread--
	}
	for i := len(it.delivered) - 1; i >= 0; i-- {
		if unread -= it.delivered[i].elements; unread < 0 {
			return &it.delivered[i], -unread - 1
		}
	}
	return nil, -unread - 1
}

// Close stops the run, waits for its goroutines and frees its memory. It does not wait for the
// host's functions. State, Origins and Report still work.
func (it *Iterator) Close() {
	it.closing.Do(func() {
		it.abort(ErrClosed)
		it.reading.Lock()
		defer it.reading.Unlock()
		if it.ended == nil {
			it.ended = ErrClosed
		}
		if it.delivery != nil {
			it.delivery.Close()
			it.tuning.Wait()
		}
		it.cleanups.Wait()
		it.detachOrigins()
		it.Host.events.close()
		it.root.Release()
		it.stop(ErrClosed)
	})
}
