package hostfn

import (
	"cmp"
	"fmt"
	"io"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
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

func (c *Calls) InProcesses() bool { return c.Executor != nil && *c.Executor == "process" }

// NeutralArguments are those of Calls that cannot change an element.
var NeutralArguments = []string{"num_parallel_calls", "executor"}

// Code returns the traits of the calls, or of expressions that take their place.
func (c *Calls) Code() traits.Code {
	code := c.Function.Code(traits.Values)
	code.Costly, code.Parallel, code.Calls, code.Processes = true, true, ops.OrZero(c.ParallelCalls), c.InProcesses()
	return code
}

func (c *Calls) CheckArguments() error {
	if c.Executor != nil && *c.Executor != "thread" && !c.InProcesses() {
		return fmt.Errorf(`executor is %q; it must be "thread" or "process"`, *c.Executor)
	}
	return ops.CheckTunable("num_parallel_calls", c.ParallelCalls)
}

func (c *Calls) DescribeCalls(n *core.Node) error {
	if err := c.CheckArguments(); err != nil {
		return err
	}
	DescribeResult(n, c.Signature.Type)
	n.SeedsHost = c.InProcesses()
	return c.Function.Describe(n)
}

// OpenCalls returns the results for the step's input. With a seed, or in processes, the function gets random words too.
func (c *Calls) OpenCalls(s *core.Scope, at *core.Position, seed *uint64) (core.Stream, error) {
	input, err := ops.OpenArguments(s, at)
	if err != nil {
		return nil, err
	}
	return c.Results(s, input, seed), nil
}

// Results takes over input, and returns what the function gives for each of its elements.
func (c *Calls) Results(s *core.Scope, input core.Stream, seed *uint64) core.Stream {
	callers := NewWorkerPool(s, c.Function, c.ParallelCalls, c.InProcesses())
	if callers.Seed = seed; seed == nil && c.InProcesses() {
		callers.Seed = new(s.PassSeed(nil, 0))
	}
	results := callers.Apply(input, s.Ahead || c.ParallelCalls != nil, false,
		func(args *core.Chunk, rows column.Column, emit core.Emit) error {
			emit(ops.Rebatch(s, args, rows))
			return nil
		})
	return Conform(s, results, c.Signature.Type)
}

// A Result consumes the rows that a function returned for some elements, which it borrows. Its error
// ends the stream after what it has emitted.
type Result func(args *core.Chunk, rows column.Column, emit core.Emit) error

// Apply takes over input, and starts the stage that calls the function on each of its elements.
// Without keepArgs, result gets the elements' tags and marks but not their data.
func (c *WorkerPool) Apply(input core.Stream, ahead, keepArgs bool, result Result) core.Stream {
	cursor := core.NewCursor(input, nil)
	work := core.CallWork(c.class(), c.fixedWidth, c.tunable)
	if !ahead {
		work.Jobs = 0
	}
	work.Close = func() {
		cursor.Close()
		c.Stop()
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
			err := c.Call(chunks, keepArgs, func(args *core.Chunk, reply core.Reply) {
				switch {
				case end != nil:
					reply.Release()
				case reply.Failure != nil:
					emit(args.Failed(0, reply.Failure))
				case reply.Rows.Len == 0:
					reply.Release()
					emit(args.Failed(0, c.Misuse("no value")))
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
