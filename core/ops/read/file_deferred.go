package read

import (
	"context"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/core"
	"headrace/core/ops"
)

// defers reports whether the reader leaves its blocks for the next step to decode. That step's
// threads must not wait for a server, nor its window keep very many files open.
func (r *fileReader) defers() bool {
	b := &r.scope.Hints
	return b.From == r.scope.Node && b.Deferral != nil && !r.file.Remote() && r.lowMemory == nil &&
		r.part.end-r.part.first >= b.Deferral.LeastRows
}

// lifetime returns the context in which the file is read.
func (r *fileReader) lifetime() context.Context {
	if r.defers() {
		return r.scope.Hints.Deferral.Scope.Context
	}
	return r.scope.Context
}

// deferBlock consumes a block, and keeps its file open. The time spent decoding it counts as the reader's.
func (r *fileReader) deferBlock(block formats.ColumnarBlock) *core.Chunk {
	open, decoder := r.open.Retain(), r.scope.Hints.Deferral.Scope
	c := core.NewDeferredChunk(r.format.Type(), block.Len(), func(field int) (column.Column, error) {
		defer ops.MoveTime(time.Now(), decoder, r.scope)
		return block.Field(field)
	}, func() {
		block.Release()
		open.Release()
	})
	c.Mark = blockSink{start: &core.Position{Counts: block.Start()}}.mark
	return c
}
