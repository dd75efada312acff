package hostfn

import (
	"fmt"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/random"
	"headrace/core/tune"
)

// TaskSize returns how many elements to hand over at once.
func (p *WorkerPool) TaskSize() int {
	if !p.scope.Optimize {
		return 1
	}
	return p.sizer.Elements()
}

func (p *WorkerPool) task(args *core.Chunk, keepArgs bool) core.Task {
	task := core.Task{Elements: args.Len(), Batched: args.Depth > 0, Args: args.Data.Retain(), Seeds: p.seeds(args), Width: p.width()}
	if !keepArgs {
		// The function may write to its arguments, so they are copied unless nothing else holds them.
		args.Data.Release()
		args.Data = column.Column{Type: column.StructOf(nil, true), Len: task.Args.Len}
	}
	task.Args = column.Own(p.scope.Memory, task.Args)
	return task
}

// Call consumes chunks, and has the function called on each of their elements. outcome consumes each
// reply, and borrows the elements that it answers. A reply's failure is already worded.
func (p *WorkerPool) Call(chunks []*core.Chunk, keepArgs bool, outcome func(*core.Chunk, core.Reply)) error {
	return p.call(chunks, keepArgs, nil, outcome)
}

// call is Call with the rows of a batch that the results will fill, which may be nil.
func (p *WorkerPool) call(chunks []*core.Chunk, keepArgs bool, into *batchRows, outcome func(*core.Chunk, core.Reply)) error {
	defer core.ReleaseAll(chunks)
	end, err := p.scope.BeginCall(p.mostTasks())
	if err != nil {
		return err
	}
	defer end()
	worker, fresh := p.acquire()
	defer p.release(worker)
	if into != nil {
		worker.SetOwner(into)
		defer worker.SetOwner(nil)
	}
	if fresh && p.processes && p.tunable != nil {
		p.tunable.Warming.Add(1)
		defer p.tunable.Warming.Add(-1)
	}
	tasks, n, size := len(chunks), 0, 0
	for _, args := range chunks {
		n, size = n+args.Len(), size+args.Size()
		worker.Submit(p.task(args, keepArgs))
	}
	// The arguments are the host's now, and have left the run's account.
	p.scope.AddWorking(int64(size))
	defer p.scope.AddWorking(-int64(size))
	var spent time.Duration
	if p.processes {
		// The task first waits for its process to start, or to finish the one before.
		defer func(asked time.Time) {
			p.scope.Stage.AddLatency(spent)
			p.scope.Stage.Waited(asked, max(time.Since(asked)-spent, 0))
		}(tune.Now())
	}
	for left, done := n, 0; left > 0; {
		reply, err := p.await(worker, left)
		if reply.Fatal {
			return p.blame(chunks[0].Tag(done), reply.Failure)
		} else if err != nil {
			return err
		}
		if reply.Rows.Type != nil {
			size += reply.Rows.Size()
		}
		count := max(reply.Rows.Len, 1)
		spent, left = spent+reply.Spent, left-count
		if left > 0 {
			p.sizer.Lag(count, reply.Spent/p.taskScale())
		}
		for first := 0; first < count; {
			answered := chunks[0].Slice(done, min(done+count-first, chunks[0].Len()))
			part := reply
			if answered.Len() < count { // The reply runs over several tasks.
				if part.Rows = reply.Rows.Slice(first, first+answered.Len()); first+answered.Len() == count {
					reply.Release()
				}
			}
			if part.Failure != nil {
				part.Failure = p.blame(answered.Tag(0), part.Failure)
			}
			if first, done = first+answered.Len(), done+answered.Len(); done == chunks[0].Len() {
				chunks, done = chunks[1:], 0
			}
			outcome(answered, part)
			answered.Release()
		}
	}
	p.scope.Stage.AddCalls(tasks, spent)
	p.scope.Stage.Durations.Add(spent)
	p.sizer.Observe(n, spent/p.taskScale(), size)
	return nil
}

// taskScale returns how many times longer than usual a task should take.
func (p *WorkerPool) taskScale() time.Duration {
	switch {
	case !p.processes:
		return 1
	case p.width() == 1:
		return 50 // The process idles between tasks, and there is no other to share the last one with.
	}
	return processTimeScale
}

// seeds returns the random words of each element. Saved states depend on how they are made.
func (p *WorkerPool) seeds(elements *core.Chunk) []uint64 {
	if p.Seed == nil {
		return nil
	}
	words := make([]uint64, 0, elements.Len()*core.SeedWords)
	for i := range elements.Len() {
		draw := random.Hash(*p.Seed, elements.Tag(i).Key)
		for word := range uint64(core.SeedWords) {
			words = append(words, random.Hash(draw, word))
		}
	}
	return words
}

// await returns a reply for at most the given number of elements.
func (p *WorkerPool) await(w *core.Worker, most int) (core.Reply, error) {
	if !p.processes {
		p.scope.Stage.Calling(1)
		defer func(start time.Time) {
			p.scope.Stage.Calling(-1)
			p.scope.Stage.AddLatency(time.Since(start))
		}(tune.Now())
	}
	reply, err := w.Await()
	switch {
	case err != nil:
		return reply, err
	case reply.Fatal:
		return reply, reply.Failure
	case reply.Rows.Len > most:
		reply.Release()
		return reply, p.Misuse("more results than its task has elements")
	case reply.Rows.Type != nil:
		w.SetRetained(p.leftBehind(reply.Rows.Size()))
	}
	return reply, nil
}

// leftBehind returns what a result leaves in memory once it has been copied: its place in the heap of its
// thread or process, and in a process's shared memory.
func (p *WorkerPool) leftBehind(result int) (bytes int) {
	if result < core.LargestKept {
		bytes = 2 * result // A heap is trimmed only once twice the largest block lies free.
	}
	if p.processes {
		bytes += result
	}
	return bytes
}

// Misuse returns the error for a reply that the step cannot use.
func (p *WorkerPool) Misuse(what string) *core.Error {
	return core.Errorf(core.PlanError, "the worker of %s gave %s", p.scope.Node.Name, what)
}

func (p *WorkerPool) blame(element core.Tag, failure *core.Error) *core.Error {
	worded := *failure
	worded.Message = fmt.Sprintf("%s: in %s: %s", p.scope.Locations.Describe(element.Origin), p.scope.Node.Name, failure.Message)
	return &worded
}
