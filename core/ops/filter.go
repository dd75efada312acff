package ops

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
)

// Filter keeps the elements for which a function or an expression is true; a null is not.
// Its position is its input's.
type Filter struct {
	Function   *Function  `json:"function"`
	Expression *expr.Tree `json:"expression"`
	Format     *string    `json:"format"` // As in Calls.
}

var errFilterAfterBatch = errors.New("an expression acts on each example, so it cannot filter batches. " +
	"Move filter() before batch(), or pass a function")

// Describe implements core.Op.
func (f *Filter) Describe(n *core.Node) error {
	n.Length = core.UnknownLength
	switch {
	case f.Expression == nil:
		return f.Function.describe(n)
	case f.Function != nil:
		return errors.New("give a function or an expression, not both")
	case n.Element != nil && n.Depth > 0:
		return errFilterAfterBatch
	}
	verdict, err := describeExpressions(n, f.Expression)
	if verdict != nil {
		return checkVerdict(verdict)
	}
	return err
}

func checkVerdict(t *column.Type) error {
	if t.Kind != column.Bool {
		return fmt.Errorf("the condition gives %s; it must give one bool for each element, as a comparison does", t)
	}
	return nil
}

// Open implements core.Op.
func (f *Filter) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if f.Expression == nil {
		input, err := openArguments(s, at)
		if err != nil {
			return nil, err
		}
		callers := newWorkerPool(s, f.Function, nil, false)
		return callers.apply(input, s.Ahead, true, func(c *core.Chunk, verdicts column.Column, emit core.Emit) {
			if err := keep(s, c, verdicts, emit); err != nil {
				emit(c.Failed(0, core.AsError(err, core.PlanError)))
			}
		}), nil
	}
	input, err := s.ReadInput(at)
	if err != nil {
		return nil, err
	}
	e := newEvaluator(s, f.Expression)
	e.input = input
	return s.Start(s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		head, program, err := e.peek()
		if err != nil {
			return nil, err
		}
		if head.Depth > 0 {
			return nil, core.Errorf(core.PlanError, "filter: %s", errFilterAfterBatch)
		}
		c, _ := e.input.Take(e.sizer.Elements())
		if c.Fault != nil {
			return core.PassThrough(c), nil
		}
		return func(emit core.Emit) error {
			return isolateWithin(s, memory, c, func() {}, emit, func(a *mem.Account, part *core.Chunk, _ int) error {
				verdicts, err := e.run(a, program, part, nil)
				if err != nil {
					return err
				}
				return keep(s, part, verdicts, emit)
			})
		}, nil
	}, e.input.Close)), nil
}

// keep consumes a verdict for each of c's elements, and emits those that pass.
func keep(s *core.Scope, c *core.Chunk, verdicts column.Column, emit core.Emit) error {
	defer verdicts.Release()
	if err := checkVerdict(verdicts.Type); err != nil {
		return core.Errorf(core.PlanError, "filter: %s", err)
	}
	var kept []column.Pick
	for i, verdict := range verdicts.Data.Bytes {
		if verdict != 0 && !verdicts.IsNull(i) {
			kept = append(kept, column.Pick(i))
		}
	}
	emitKept(s, c, kept, emit)
	return nil
}
