package ops

import (
	"cmp"
	"fmt"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/traits"
)

// Calls are the arguments of the steps that turn each element into a function's result.
type Calls struct {
	Function      *Function       `json:"function"`
	Signature     column.Declared `json:"output_signature"`
	ParallelCalls *int            `json:"num_parallel_calls"`
	Executor      *string         `json:"executor"`
	Format        *string         `json:"format"` // The host's name for the form in which the function gets values.
}

func (c *Calls) inProcesses() bool { return c.Executor != nil && *c.Executor == "process" }

// neutralArguments are those of Calls that cannot change an element.
var neutralArguments = []string{"num_parallel_calls", "executor"}

// code returns the traits of the calls, or of expressions that take their place.
func (c *Calls) code() traits.Code {
	code := c.Function.code(traits.Values)
	code.Costly, code.Parallel, code.Calls, code.Processes = true, true, orZero(c.ParallelCalls), c.inProcesses()
	return code
}

func (c *Calls) checkArguments() error {
	if c.Executor != nil && *c.Executor != "thread" && !c.inProcesses() {
		return fmt.Errorf(`executor is %q; it must be "thread" or "process"`, *c.Executor)
	}
	return checkTunable("num_parallel_calls", c.ParallelCalls)
}

func (c *Calls) describeCalls(n *core.Node) error {
	if err := c.checkArguments(); err != nil {
		return err
	}
	describeResult(n, c.Signature.Type)
	n.SeedsHost = c.inProcesses()
	return c.Function.describe(n)
}

// openCalls returns the results for the step's input. With a seed, or in processes, the function gets random words too.
func (c *Calls) openCalls(s *core.Scope, at *core.Position, seed *uint64) (core.Stream, error) {
	input, err := openArguments(s, at)
	if err != nil {
		return nil, err
	}
	return c.results(s, input, seed), nil
}

// results takes over input, and returns what the function gives for each of its elements.
func (c *Calls) results(s *core.Scope, input core.Stream, seed *uint64) core.Stream {
	callers := newWorkerPool(s, c.Function, c.ParallelCalls, c.inProcesses())
	if callers.seed = seed; seed == nil && c.inProcesses() {
		callers.seed = new(s.PassSeed(nil, 0))
	}
	results := callers.apply(input, s.Ahead || c.ParallelCalls != nil, false,
		func(args *core.Chunk, rows column.Column, emit core.Emit) error {
			emit(rebatch(s, args, rows))
			return nil
		})
	return conform(s, results, c.Signature.Type)
}

// A Result consumes the rows that a function returned for some elements, which it borrows. Its error
// ends the stream after what it has emitted.
type Result func(args *core.Chunk, rows column.Column, emit core.Emit) error

// apply takes over input, and starts the stage that calls the function on each of its elements.
// Without keepArgs, result gets the elements' tags and marks but not their data.
func (c *workerPool) apply(input core.Stream, ahead, keepArgs bool, result Result) core.Stream {
	cursor := core.NewCursor(input, nil)
	work := core.CallWork(c.class(), c.fixedWidth, c.tunable)
	if !ahead {
		work.Jobs = 0
	}
	work.Close = func() {
		cursor.Close()
		c.stop()
	}
	var ended atomic.Bool // A job has ended the run, so no later result can be delivered.
	work.Feed = func(*core.JobMemory) (core.Job, error) {
		if ended.Load() {
			return nil, io.EOF
		}
		elements, err := cursor.Take(c.taskSize())
		if err != nil || elements.Fault != nil {
			return core.PassThrough(elements), err
		}
		chunks := []*core.Chunk{elements}
		if elements.Depth > 0 {
			chunks = append(chunks, c.moreBatches(cursor)...)
		}
		return func(emit core.Emit) error {
			var end error
			err := c.call(chunks, keepArgs, func(args *core.Chunk, reply core.Reply) {
				switch {
				case end != nil:
					reply.Release()
				case reply.Failure != nil:
					emit(args.Failed(0, reply.Failure))
				case reply.Rows.Len == 0:
					reply.Release()
					emit(args.Failed(0, c.misuse("no value")))
				default:
					end = result(args, reply.Rows, emit)
				}
			})
			if err = cmp.Or(end, err); err != nil {
				ended.Store(true)
			}
			return err
		}, nil
	}
	return c.scope.Start(work)
}
