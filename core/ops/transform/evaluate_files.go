package transform

import (
	"errors"
	"sync"

	"headrace/core"
	"headrace/core/expr"
	"headrace/core/ops"
)

// jobRows returns how many elements the next job should take.
func (e *evaluator) jobRows() int {
	if e.files != nil && e.files.Waits() && e.scope.Ahead {
		return min(e.bySize.Elements(), ops.FilesInWaitingJob)
	}
	return e.sizer.Elements()
}

// withWaiters lets work that reads files grow by the jobs that wait for them. The tuner is left out: it would take the
// cores' tokens off a stage so wide, whose jobs also compute.
func (e *evaluator) withWaiters(work core.Work) core.Work {
	if e.files != nil && e.scope.Ahead {
		work.Workers, work.Waiters = e.scope.Threads, ops.WaitingJobs
		work.Jobs, work.Bytes = 2*work.Jobs, 2*work.Bytes // No tuner will deepen its window.
	}
	return work
}

// learnFrom returns input, whose first good element has shown the expressions whatever they must see before they can be
// compiled. An element that they cannot learn from fails, as it would have later.
func (e *evaluator) learnFrom(input core.Stream) core.Stream {
	if learner, _ := e.tree.NextLearner(); learner == nil && !e.tree.LearnsRates() {
		return input
	}
	begin, kept := sync.OnceFunc(e.learnAsAllRanks), !e.tree.LearnsRates()
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		begin()
		return ops.Isolate(e.scope, c, emit, func(part *core.Chunk, _ int) error {
			err := e.learn(part)
			if err == nil && !kept {
				kept, err = e.keepRates()
			}
			if err == nil {
				emit(part.Retain())
			} else if errors.As(err, new(*expr.PlanError)) {
				return misused(e.scope, err)
			}
			return err
		})
	})
}

func (e *evaluator) learn(c *core.Chunk) error {
	learner, operand := e.tree.NextLearner()
	if learner == nil || c.Fault != nil {
		return nil
	}
	program, err := expr.Compile(operand, exampleOf(c))
	if err != nil {
		return misused(e.scope, err)
	}
	first, files := c.Slice(0, 1), e.files.Job(nil)
	defer first.Release()
	defer files.Close()
	values, err := e.run(e.scope.Memory, files, program, first, nil)
	if err != nil {
		return err
	}
	defer values.Release()
	if err := learner.Learn(&values); err != nil {
		return err
	}
	return e.learn(c)
}
