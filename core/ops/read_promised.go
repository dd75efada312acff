package ops

import (
	"context"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/core"
)

// promises reports whether the reader leaves its blocks for the next step to decode. That step's
// threads must not wait for a server, nor its window keep very many files open.
func (r *fileReader) promises() bool {
	b := &r.scope.Borrower
	return b.From == r.scope.Node && b.Promises != nil && !r.file.Remote() && r.sparing == nil &&
		r.part.end-r.part.first >= b.Promises.LeastRows
}

// lifetime returns the context in which the file is read.
func (r *fileReader) lifetime() context.Context {
	if r.promises() {
		return r.scope.Borrower.Promises.Scope.Context
	}
	return r.scope.Context
}

// promise consumes a block, and keeps its file open. The time spent decoding it counts as the reader's.
func (r *fileReader) promise(block formats.Columnar) *core.Chunk {
	open, borrower := r.open.Retain(), r.scope.Borrower.Promises.Scope
	c := core.Promised(r.format.Type(), block.Len(), func(field int) (column.Column, error) {
		defer moveTime(time.Now(), borrower, r.scope)
		return block.Field(field)
	}, func() {
		block.Release()
		open.Release()
	})
	c.Mark = blockSink{start: &core.Position{Counts: block.Start()}}.mark
	return c
}
