package source

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// ArrowStream yields the rows of a stream that only the host may pull from. Its function is given
// 0, 1 and so on, and returns an ArrowTable of the next rows, which is empty at the end. Its position
// is the count of rows so far, and a restore pulls the stream again up to there.
type ArrowStream struct {
	Function *hostfn.Function `json:"function"`
	Type     column.Declared  `json:"type"`
}

// Traits implements core.Op.
func (*ArrowStream) Traits() traits.Set {
	return traits.Set{Flow: traits.Source, Code: traits.Code{Function: traits.Datasets}}
}

// Describe implements core.Op.
func (a *ArrowStream) Describe(n *core.Node) error {
	if a.Function == nil || a.Type.Type == nil {
		return errors.New(`"function" or "type" is missing`)
	}
	n.Element, n.CallsHost = a.Type.Type, true
	n.Identify("a stream of %s", n.Element)
	return nil
}

// Open implements core.Op.
func (a *ArrowStream) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	p := &arrowStreamReader{ArrowStream: a, scope: s}
	if err := at.Read(&p.next); err != nil {
		return nil, err
	}
	return p, nil
}

type arrowStreamReader struct {
	*ArrowStream
	scope  *core.Scope
	worker *core.Worker
	ready  []*core.Chunk

	batch       core.Reply
	index       core.Index
	pulls       int64
	first, next int64 // Of the batch's first row, and of the next to yield.
}

func (p *arrowStreamReader) Next() (*core.Chunk, error) {
	for p.next >= p.first+p.index.Len && len(p.ready) == 0 {
		if err := p.pull(); err != nil {
			return nil, err
		}
	}
	if len(p.ready) == 0 {
		n := min(int64(ops.RowsToCopy(p.index.RowBytes, ops.FetchBytes, p.scope.BatchRows)), p.first+p.index.Len-p.next)
		p.index.Fetch(ops.Consecutive(p.next-p.first, int(n)), func(c *core.Chunk) {
			c.Mark = core.Counting(p.next)
			p.ready, p.next = append(p.ready, c), p.next+int64(c.Len())
		})
	}
	c := p.ready[0]
	p.ready = p.ready[1:]
	return c, nil
}

func (p *arrowStreamReader) pull() (err error) {
	p.forget()
	if p.worker == nil {
		p.worker = p.scope.StartWorker(p.Function.Slot)
	}
	p.worker.Submit(core.Task{Elements: 1, Args: column.FromValues(p.scope.Memory, column.Int64, []int64{p.pulls})})
	if p.batch, err = p.worker.Await(); err != nil {
		return err
	} else if p.batch.Failure != nil {
		return p.batch.Failure // A stream cannot go on after an error, so ignore_errors must not hide one.
	}
	var table *ArrowTable
	if p.batch.Dataset != nil && p.batch.Dataset.Element == p.Type.Type {
		table, _ = p.batch.Dataset.Op.(*ArrowTable)
	}
	if table == nil {
		return core.Errorf(core.PlanError, "from_arrow: the stream's function must return record batches of %s.", p.Type.Type)
	}
	p.pulls, p.first = p.pulls+1, p.first+p.index.Len
	switch p.index = table.index(p.scope, p.first); {
	case p.index.Len > 0:
		return nil
	case p.next > p.first:
		return core.Errorf(core.StateError, "from_arrow: the stream ended after %d rows, but the state was saved after %d. "+
			"Restore into a new stream of the same rows.", p.first, p.next)
	}
	return io.EOF
}

// forget lets the host release the current batch, on a thread of its own.
func (p *arrowStreamReader) forget() {
	if p.batch.Release(); p.batch.Dataset != nil {
		p.scope.Host.Forget(p.batch.Token)
	}
	p.batch = core.Reply{}
}

func (p *arrowStreamReader) Close() {
	p.forget()
	core.ReleaseAll(p.ready)
	if p.worker != nil {
		p.worker.Stop()
	}
}
