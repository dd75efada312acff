package ops

import (
	"fmt"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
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

func (c *Calls) check() error {
	if c.Executor != nil && *c.Executor != "thread" && !c.inProcesses() {
		return fmt.Errorf(`executor is %q; it must be "thread" or "process"`, *c.Executor)
	}
	return checkTunable("num_parallel_calls", c.ParallelCalls)
}

func (c *Calls) describe(n *core.Node) error {
	if err := c.check(); err != nil {
		return err
	}
	describeResult(n, c.Signature.Type)
	n.SeedsHost = c.inProcesses()
	return c.Function.describe(n)
}

// open returns the results for the step's input. With a seed, or in processes, the function gets random words too.
func (c *Calls) open(s *core.Scope, at *core.Position, seed *uint64) (core.Stream, error) {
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
		func(args *core.Chunk, rows column.Column, emit core.Emit) { emit(rebatch(s, args, rows)) })
	return conform(s, results, c.Signature.Type)
}

// openArguments opens the step's input. A worker feeds itself, so without reading ahead the input
// would stand still during each call.
func openArguments(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	return s.ReadAhead(input, 0), nil
}

// apply takes over input, and starts the stage that calls the function on each of its elements.
// result consumes the rows that the function returned for some elements, which it borrows.
func (c *workerPool) apply(input core.Stream, ahead, keepArgs bool, result func(args *core.Chunk, rows column.Column, emit core.Emit)) core.Stream {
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
			err := c.call(chunks, keepArgs, func(args *core.Chunk, reply core.Reply) {
				switch {
				case reply.Failure != nil:
					emit(args.Failed(0, reply.Failure))
				case reply.Rows.Len == 0:
					reply.Release()
					emit(args.Failed(0, c.misuse("no value")))
				default:
					result(args, reply.Rows, emit)
				}
			})
			if err != nil {
				ended.Store(true)
			}
			return err
		}, nil
	}
	return c.scope.Start(work)
}
