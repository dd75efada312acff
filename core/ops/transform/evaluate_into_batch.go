package transform

import (
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/expr"
)

// batchBuffers lets jobs write straight into the batch that their elements will join. It allocates
// a batch's columns, and assigns each job its rows of them; batch then finds its parts side by side,
// and joins them without a copy. A wrong guess at where batches begin costs only that copy.
type batchBuffers struct {
	scope    *core.Scope
	current  []column.Column // The rows that have not been assigned yet.
	program  *expr.Program   // That current was allocated for.
	assigned int64
	failed   atomic.Int64 // Assigned rows that will be in no batch.
}

// suit reports whether a program's batches are large enough to gain, and small enough to allocate
// before it is known that the input will fill one.
func (b *batchBuffers) suit(p *expr.Program) bool {
	if b.program != nil {
		return b.program == p
	}
	var size float64
	for _, t := range p.Targets() {
		size += float64(t.RowWidth()) * float64(b.scope.BatchRows)
	}
	if b.scope.Optimize && size >= core.LargeElement && size <= float64(b.scope.MemoryLimit/4) {
		b.program = p
	}
	return b.program != nil
}

// room returns how many rows are left in the current batch, after starting one if need be.
func (b *batchBuffers) room(p *expr.Program) int {
	if b.current == nil {
		rows := int64(b.scope.BatchRows)
		rows -= max(b.assigned-b.failed.Load(), 0) % rows
		for _, t := range p.Targets() {
			b.current = append(b.current, column.Make(b.scope.Memory, t, int(rows)))
		}
	}
	return b.current[0].Len
}

// next assigns n rows of each column.
func (b *batchBuffers) next(n int) []column.Column {
	whole := b.current
	b.assigned += int64(n)
	if b.current = nil; n == whole[0].Len {
		return whole
	}
	defer column.ReleaseAll(whole)
	b.current = sliceColumns(whole, n, whole[0].Len)
	return sliceColumns(whole, 0, n)
}

func sliceColumns(columns []column.Column, i, j int) (slices []column.Column) {
	for k := range columns {
		slices = append(slices, columns[k].Slice(i, j))
	}
	return slices
}
