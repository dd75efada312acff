package ops

import (
	"io"
	"time"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/traits"
	"headrace/core/tune"
)

// Generator yields what a generator of the host's does. Its position is the count of elements so
// far, and a restore runs the generator again up to there.
type Generator struct {
	Function  *Function       `json:"function"`
	Signature column.Declared `json:"output_signature"`
}

// Traits implements core.Op.
func (g *Generator) Traits() traits.Set {
	return traits.Set{Flow: traits.Source, Code: g.Function.code(traits.Values)}
}

// Describe implements core.Op.
func (g *Generator) Describe(n *core.Node) error {
	describeResult(n, g.Signature.Type)
	return g.Function.describe(n)
}

// Open implements core.Op.
func (g *Generator) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	stream := &generatorStream{workerPool: workerPool{scope: s, function: g.Function, sizer: tune.NewJobSizer(s.MemoryLimit)}}
	if err := at.Read(&stream.next); err != nil {
		return nil, err
	}
	stream.records = newTagger(s, "", elementsOf(s.Node.Name))
	return conform(s, stream, g.Signature.Type), nil
}

type generatorStream struct {
	workerPool
	worker  *core.Worker
	records tagger
	next    int64

	asked, owed, bytes int // Of the task in progress.
	spent              time.Duration
}

func (g *generatorStream) Next() (*core.Chunk, error) {
	if g.owed == 0 {
		task := core.Task{Elements: g.taskSize()}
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
		c.Lead = g.records.tag(g.next)
		c.Fault = g.blame(c.Lead, reply.Failure)
	case reply.Rows.Len == 0:
		reply.Release()
		return nil, g.misuse("no value")
	default:
		g.records.labelFrom(g.scope, c, g.next)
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

func (g *generatorStream) Close() { g.stop() }
