package hostfn

import (
	"io"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/tune"
)

// Generate returns what the function's generator yields after a position, which is a count of elements.
func (f *Function) Generate(s *core.Scope, at *core.Position, declared *column.Type) (core.Stream, error) {
	stream := &generatorStream{WorkerPool: WorkerPool{scope: s, function: f, sizer: tune.NewJobSizer(s.MemoryLimit)}}
	if err := at.Read(&stream.next); err != nil {
		return nil, err
	}
	stream.records = ops.NewTagger(s, "", ops.ElementsOf(s.Node.Name))
	return Conform(s, stream, declared), nil
}

type generatorStream struct {
	WorkerPool
	worker  *core.Worker
	records ops.Tagger
	next    int64

	asked, owed, bytes int // Of the task in progress.
	spent              time.Duration
}

func (g *generatorStream) Next() (*core.Chunk, error) {
	if g.owed == 0 {
		task := core.Task{Elements: g.TaskSize()}
		if g.worker == nil {
			g.worker, _ = g.acquire()
			task.Skip = g.next
		}
		g.asked, g.owed, g.bytes, g.spent = task.Elements, task.Elements, 0, 0
		g.worker.Submit(task)
	}
	reply, err := g.await(g.worker, g.owed)
	c := &core.Chunk{Data: reply.Rows, Mark: core.Counting(g.next)}
	switch {
	case err != nil:
		return nil, err
	case reply.Ended:
		return nil, io.EOF
	case reply.Failure != nil:
		c.Lead = g.records.Tag(g.next)
		c.Fault = g.blame(c.Lead, reply.Failure)
	case reply.Rows.Len == 0:
		reply.Release()
		return nil, g.Misuse("no value")
	default:
		g.records.LabelFrom(g.scope, c, g.next)
	}
	g.next += int64(c.Len())
	g.bytes, g.spent = g.bytes+c.Size(), g.spent+reply.Spent
	g.scope.Stage.AddCalls(0, reply.Spent)
	if g.owed -= c.Len(); g.owed == 0 {
		g.scope.Stage.AddCalls(1, 0)
		g.sizer.Observe(g.asked, g.spent, g.bytes)
	}
	return c, nil
}

func (g *generatorStream) Close() { g.Stop() }
