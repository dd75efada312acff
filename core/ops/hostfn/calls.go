package hostfn

import (
	"fmt"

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
	// Digest identifies a function that the host itself supplies, so that a state notices another. A user's has none.
	Digest string `json:"function_digest"`
	// MakesLabels says that such a function gives a language model's labels.
	MakesLabels bool `json:"makes_labels"`
}

// InProcesses reports whether the function runs in worker processes.
func (c *Calls) InProcesses() bool { return c.Executor != nil && *c.Executor == "process" }

// NeutralArguments are those of Calls that cannot change an element.
var NeutralArguments = []string{"num_parallel_calls", "executor"}

// Code returns the traits of the calls, or of expressions that take their place.
func (c *Calls) Code() traits.Code {
	code := c.Function.Code(traits.Values)
	code.Costly, code.Parallel, code.Calls, code.Processes = true, true, ops.OrZero(c.ParallelCalls), c.InProcesses()
	return code
}

// CheckArguments checks the executor and num_parallel_calls.
func (c *Calls) CheckArguments() error {
	if c.Executor != nil && *c.Executor != "thread" && !c.InProcesses() {
		return fmt.Errorf(`executor is %q; it must be "thread" or "process"`, *c.Executor)
	}
	return ops.CheckTunable("num_parallel_calls", c.ParallelCalls)
}

// DescribeCalls checks the arguments, and gives n the declared type, or none.
func (c *Calls) DescribeCalls(n *core.Node) error {
	if err := c.CheckArguments(); err != nil {
		return err
	}
	DescribeResult(n, c.Signature.Type)
	n.SeedsHost, n.MadeLabels = c.InProcesses(), n.MadeLabels || c.MakesLabels
	if c.Digest != "" && c.Function != nil {
		n.Identify("%s=%s", c.Function.Name, c.Digest)
	}
	return c.Function.Describe(n)
}

// OpenCalls returns the results for the step's input. With a seed, or in processes, the function gets random words too.
func (c *Calls) OpenCalls(s *core.Scope, at *core.Position, seed *uint64) (core.Stream, error) {
	input, err := ops.OpenAhead(s, at)
	if err != nil {
		return nil, err
	}
	return c.Results(s, input, seed), nil
}

// Results takes over input, and returns what the function gives for each of its elements.
func (c *Calls) Results(s *core.Scope, input core.Stream, seed *uint64) core.Stream {
	callers := NewWorkerPool(s, c.Function, c.ParallelCalls, c.InProcesses())
	callers.batches = newBatchPlanner(s)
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
