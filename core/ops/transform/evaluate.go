package transform

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/tune"
)

// describeExpressions checks a tree against n's input, and returns the type that it gives for one
// example, or nil if that is not known yet.
func describeExpressions(n *core.Node, tree *expr.Tree) (*column.Type, error) {
	if err := tree.Check(); err != nil {
		return nil, err
	}
	n.Name += "(expressions)"
	n.Identify("%s", tree.Identity())
	n.UsesModels = tree.UsesModels()
	n.MadeLabels = n.MadeLabels || tree.MakesLabels()
	for _, seed := range tree.Seeds() {
		n.AddDraw(seed)
	}
	if n.Roots = tree.Roots(); n.Element == nil || tree.TypedByData() {
		return nil, nil
	}
	program, err := expr.Compile(tree, n.Example())
	if err != nil {
		return nil, err
	}
	return program.Type(), nil
}

// An evaluator runs a tree on the chunks of one stream.
type evaluator struct {
	scope *core.Scope
	tree  *expr.Tree
	seeds []uint64
	input *core.Cursor
	sizer tune.JobSizer
	fused bool // The input's own jobs evaluate.

	files  *ops.NamedFiles // nil unless the tree reads files.
	bySize tune.JobSizer   // For jobs that wait for files, whose time says nothing.

	programs map[*column.Type]*expr.Program // Used only while feeding.
	warned   sync.Map                       // The messages that the user has had.
}

func newEvaluator(s *core.Scope, tree *expr.Tree) *evaluator {
	e := &evaluator{scope: s, tree: tree, sizer: tune.NewJobSizer(s.MemoryLimit), programs: map[*column.Type]*expr.Program{}}
	if roots := tree.Roots(); roots != nil {
		e.files, e.bySize = ops.NewNamedFiles(s, roots), tune.NewJobSizer(s.MemoryLimit)
		e.bySize.Observe(1, 0, 1<<20) // A guess, since many jobs begin before any has ended.
	}
	for i, seed := range tree.Seeds() {
		e.seeds = append(e.seeds, s.PassSeed(seed, i))
	}
	return e
}

// start runs the stage, and counts what its models keep against the memory limit meanwhile.
func (e *evaluator) start(work core.Work) core.Stream {
	closeInput, closeModels := work.Close, e.tree.OpenModels(e.scope.Memory, e.scope.Threads)
	work.Close = func() {
		closeInput()
		closeModels()
	}
	return e.scope.Start(work)
}

// peek returns the program for the next element, or nil if that element has failed.
func (e *evaluator) peek() (*core.Chunk, *expr.Program, error) {
	head, _, err := e.input.Peek()
	if err != nil || head.Fault != nil {
		return head, nil, err
	}
	example := exampleOf(head)
	if e.programs[example] == nil {
		if e.programs[example], err = expr.Compile(e.tree, example); err != nil {
			return nil, nil, core.Errorf(core.PlanError, "%s: %s", e.scope.Node.Name, err)
		}
	}
	return head, e.programs[example], nil
}

func (e *evaluator) warn(message string) {
	if _, repeated := e.warned.LoadOrStore(message, true); !repeated {
		e.scope.Notices.Warn(message)
	}
}

func exampleOf(c *core.Chunk) *column.Type {
	return (&core.Properties{Element: c.Data.Type, Depth: c.Depth - 1}).Example()
}

// run returns the program's value for each of c's rows. into is nil or has a row for each.
func (e *evaluator) run(a *mem.Account, files *ops.FileJob, p *expr.Program, c *core.Chunk, into []column.Column) (column.Column, error) {
	start, tags := time.Now(), c.Examples()
	draw := func(step, row int) uint64 { return random.Hash(e.seeds[step], tags[row].Key) }
	var beneath func(rows *column.Column, depth int) (column.Column, error)
	beneath = func(rows *column.Column, depth int) (column.Column, error) {
		if depth <= 1 {
			return p.RunWith(expr.Outside{Files: files, Warn: e.warn}, a, rows, draw, into)
		}
		members, _, err := column.Unstack(e.scope.Memory, rows)
		if err != nil {
			return members, err
		}
		defer members.Release()
		out, err := ops.RequireUniform(beneath(&members, depth-1))
		if err != nil {
			return out, err
		}
		defer out.Release()
		return column.Stack(e.scope.Memory, &out, rows.Len), nil
	}
	out, err := beneath(&c.Data, c.Depth)
	if mistake := (*expr.PlanError)(nil); err != nil && errors.As(err, &mistake) {
		if mistake.Row != nil {
			return out, &ops.EndingRow{Row: *mistake.Row, Cause: mistake.Message}
		}
		return out, core.Errorf(core.PlanError, "%s: %s", e.scope.Node.Name, err)
	}
	if c.Depth > 0 {
		return ops.RequireUniform(out, err)
	}
	if err == nil {
		e.sizer.ObserveParts(c.Len(), time.Since(start), out.Size(), p.Size())
		if files != nil {
			e.bySize.Observe(c.Len(), 0, out.Size()+files.TakeBytes())
		}
	}
	return out, err
}

func mapExpressions(s *core.Scope, at *core.Position, tree *expr.Tree, parallelCalls *int) (core.Stream, error) {
	e := newEvaluator(s, tree)
	fixed := parallelCalls != nil && !ops.Tuned(parallelCalls)
	if !fixed {
		e.offerToFuse()
	}
	feeding := *s
	feeding.Decoding = s.Decoding || tree.Decodes()
	input, err := feeding.OpenInput(at)
	if err != nil || e.fused {
		return input, err
	}
	e.input = core.NewCursor(e.learnFrom(input), at)
	batches := &batchBuffers{scope: s}
	work := s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		head, program, err := e.peek()
		if err != nil {
			return nil, err
		}
		most := e.jobRows()
		writesBatch := !head.Whole() && batches.suit(program)
		if writesBatch {
			most = min(most, batches.room(program))
		}
		c, _ := e.input.Take(most)
		if c.Fault != nil {
			return core.PassThrough(c), nil
		}
		var into []column.Column
		if writesBatch {
			into = batches.next(c.Len())
		}
		return e.job(memory, program, c, into, &batches.failed), nil
	}, func() {
		e.input.Close()
		column.ReleaseAll(batches.current)
	})
	if fixed {
		work.Workers = min(*parallelCalls, s.Threads)
		work.Jobs = 4 * work.Workers
		return e.start(work), nil
	}
	return e.start(e.withWaiters(work)), nil
}

// job consumes c and into, and counts the elements that fail. memory may be nil.
func (e *evaluator) job(memory *core.JobMemory, p *expr.Program, c *core.Chunk, into []column.Column, failed *atomic.Int64) core.Job {
	return func(emit core.Emit) error {
		// A batch's buffer is handed over without a copy only if the consumer has the last
		// reference to it, so the job's own go before anything is emitted.
		var results []*core.Chunk
		flush := func() {
			ops.EmitAll(results, emit)
			results = nil
		}
		files := e.files.Job(memory)
		defer files.Close()
		err := ops.IsolateWithin(e.scope, memory, c, flush, func(fault *core.Chunk) {
			failed.Add(1)
			results = append(results, fault)
		}, func(a *mem.Account, part *core.Chunk, first int) error {
			targets := sliceColumns(into, first, first+part.Len())
			defer column.ReleaseAll(targets)
			out, err := e.run(a, files, p, part, targets)
			if err == nil {
				results = append(results, part.With(out))
			}
			return err
		})
		column.ReleaseAll(into)
		flush()
		return err
	}
}
