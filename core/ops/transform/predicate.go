package transform

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// A Predicate is the arguments of a step that tests each element, by a function or an expression.
// An operator embeds it, and passes its Traits, Describe and Open on to Code, Check and Test.
type Predicate struct {
	Function   *hostfn.Function `json:"function"`
	Expression *expr.Tree       `json:"expression"`
	Format     *string          `json:"format"` // The host's name for the form in which the function gets values.
}

// Code returns the traits of the test.
func (p *Predicate) Code() traits.Code {
	code := p.Function.Code(traits.Verdicts)
	code.Costly = true
	return code
}

// Check checks the test against n's input, and adds it to n's name, identity and draws.
func (p *Predicate) Check(n *core.Node) error {
	switch {
	case p.Expression == nil:
		return p.Function.Describe(n)
	case p.Function != nil:
		return errors.New("give a function or an expression, not both")
	case n.Element != nil && n.Depth > 0:
		return errBatched(n.Name)
	}
	verdict, err := describeExpressions(n, p.Expression)
	if verdict != nil {
		return checkVerdict(verdict)
	}
	return err
}

func errBatched(op string) error {
	return fmt.Errorf("an expression acts on each example, so it cannot test batches. Move %s() before batch(), or pass a function", op)
}

func checkVerdict(t *column.Type) error {
	if t.Kind != column.Bool {
		return fmt.Errorf("the condition gives %s; it must give one bool for each element, as a comparison does", t)
	}
	return nil
}

// Verdicts say whether a predicate holds for each element of a chunk. It does not for a null.
type Verdicts struct{ bools *column.Column }

// Holds reports the verdict on one element.
func (v Verdicts) Holds(element int) bool {
	return v.bools.Data.Bytes[element] != 0 && !v.bools.IsNull(element)
}

// A Choice borrows a chunk and its verdicts, and emits what the step keeps of it. It may run ahead and
// in parallel, so it must keep no state. An error, which may be io.EOF, ends the stream after what was
// emitted: whatever was made of later elements is dropped, failures included.
type Choice func(c *core.Chunk, verdicts Verdicts, emit core.Emit) error

// Test opens the step's input, and returns what choose emits for it. An element that has failed, or on
// which the test fails, is passed on in its place.
func (p *Predicate) Test(s *core.Scope, at *core.Position, choose Choice) (core.Stream, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	// A step that may end asks for no chunk before it needs one. An ignore_errors before it would
	// otherwise count and log the failures that lie beyond the end.
	s.Ahead = s.Ahead && !s.Node.Traits.EndsByValue()
	if p.Expression != nil {
		return p.testByExpression(s, input, at, choose), nil
	}
	input = s.ReadAhead(input, 0)
	return hostfn.NewWorkerPool(s, p.Function, nil, false).Apply(input, s.Ahead, true, func(c *core.Chunk, bools column.Column, emit core.Emit) error {
		defer bools.Release()
		if err := checkVerdict(bools.Type); err != nil {
			emit(c.Failed(0, misused(s, err)))
			return nil
		}
		return choose(c, Verdicts{&bools}, emit)
	}), nil
}

func (p *Predicate) testByExpression(s *core.Scope, input core.Stream, at *core.Position, choose Choice) core.Stream {
	e := newEvaluator(s, p.Expression)
	e.input = core.NewCursor(e.learnFrom(input), at)
	return e.start(e.withWaiters(s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		head, program, err := e.peek()
		if err != nil {
			return nil, err
		}
		if head.Depth > 0 {
			return nil, misused(s, errBatched(s.Node.OriginalSpec().Op))
		}
		c, _ := e.input.Take(e.jobRows())
		if c.Fault != nil {
			return core.PassThrough(c), nil
		}
		return func(emit core.Emit) error {
			files := e.files.Job(memory)
			defer files.Close()
			return ops.IsolateWithin(s, memory, c, func() {}, emit, func(a *mem.Account, part *core.Chunk, _ int) error {
				bools, err := e.run(a, files, program, part, nil)
				if err != nil {
					return err
				}
				defer bools.Release()
				if err := checkVerdict(bools.Type); err != nil {
					return misused(s, err)
				}
				return choose(part, Verdicts{&bools}, emit)
			})
		}, nil
	}, e.input.Close)))
}

// misused returns a plan error that could not be found sooner, because a function gives the elements their type.
func misused(s *core.Scope, err error) *core.Error {
	return core.Errorf(core.PlanError, "%s: %s", s.Node.OriginalSpec().Op, err)
}
