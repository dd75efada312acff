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

func (r *arrowStreamReader) Next() (*core.Chunk, error) {
	for r.next >= r.first+r.index.Len && len(r.ready) == 0 {
		if err := r.pull(); err != nil {
			return nil, err
		}
	}
	if len(r.ready) == 0 {
		n := min(int64(ops.RowsToCopy(r.index.RowBytes, ops.FetchBytes, r.scope.BatchRows)), r.first+r.index.Len-r.next)
		r.index.Fetch(ops.Consecutive(r.next-r.first, int(n)), func(c *core.Chunk) {
			c.Mark = core.Counting(r.next)
			r.ready, r.next = append(r.ready, c), r.next+int64(c.Len())
		})
	}
	c := r.ready[0]
	r.ready = r.ready[1:]
	return c, nil
}

func (r *arrowStreamReader) pull() (err error) {
	r.forget()
	if r.worker == nil {
		r.worker = r.scope.StartWorker(r.Function.Slot)
	}
	r.worker.Submit(core.Task{Elements: 1, Args: column.FromValues(r.scope.Memory, column.Int64, []int64{r.pulls})})
	if r.batch, err = r.worker.Await(); err != nil {
		return err
	} else if r.batch.Failure != nil {
		return r.batch.Failure // A stream cannot go on after an error, so ignore_errors must not hide one.
	}
	var table *ArrowTable
	if r.batch.Dataset != nil && r.batch.Dataset.Element == r.Type.Type {
		table, _ = r.batch.Dataset.Op.(*ArrowTable)
	}
	if table == nil {
		return core.Errorf(core.PlanError, "from_arrow: the stream's function must return record batches of %s.", r.Type.Type)
	}
	r.pulls, r.first = r.pulls+1, r.first+r.index.Len
	switch r.index = table.index(r.scope, r.first); {
	case r.index.Len > 0:
		return nil
	case r.next > r.first:
		return core.Errorf(core.StateError, "from_arrow: the stream ended after %d rows, but the state was saved after %d. "+
			"Restore into a new stream of the same rows.", r.first, r.next)
	}
	return io.EOF
}

// forget lets the host release the current batch, on a thread of its own.
func (r *arrowStreamReader) forget() {
	if r.batch.Release(); r.batch.Dataset != nil {
		r.scope.Host.Forget(r.batch.Token)
	}
	r.batch = core.Reply{}
}

func (r *arrowStreamReader) Close() {
	r.forget()
	core.ReleaseAll(r.ready)
	if r.worker != nil {
		r.worker.Stop()
	}
}
