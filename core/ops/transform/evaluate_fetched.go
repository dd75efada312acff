package transform

import (
	"slices"
	"sync/atomic"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/ops"
)

// mostFusedBytes keeps the cost of a batch low enough for it to be one thread's work.
const mostFusedBytes = 4 << 20

// offerToFuse asks the step's input to evaluate the expressions in the jobs that fetch its rows, while
// those are in cache. It suits small rows of a fixed size in memory, for which passing a chunk
// between threads costs as much as the work. If the input agrees, fused is set as it opens.
func (e *evaluator) offerToFuse() {
	s, from := e.scope, e.scope.Node.Inputs[0]
	if !s.Optimize || !s.Ahead || !from.Indexed || from.Element == nil || from.Depth > 0 || e.files != nil || e.tree.TypedByData() {
		return
	}
	program, err := expr.Compile(e.tree, from.Element)
	if err != nil {
		return
	}
	in, out := fixedWidth(from.Element), fixedWidth(program.Type())
	rowBytes := max(in, out)
	rows := ops.RowsToCopy(rowBytes, ops.FetchBytes, s.BatchRows)
	if min(in, out) < 0 || int64(rows*rowBytes) > min(mostFusedBytes, s.MemoryLimit/64) {
		return
	}
	s.Hints = core.InputHints{From: from, Fetches: func(source *core.Scope, index core.Index) core.Index {
		if index.Waits || index.Load != nil || index.RemoteRows > 0 || index.Sweep > 0 {
			return index
		}
		mem.SpaceOutCollections()
		e.fused = true
		source.BatchRows = rows * ops.ChunksPerJob(s, rows*(rowBytes+core.TagBytes))
		fetch := index.Fetch
		index.RowBytes, index.Fetch = rowBytes, func(places []int64, emit core.Emit) {
			var results []*core.Chunk
			defer func() { ops.EmitAll(results, emit) }()
			keep := func(c *core.Chunk) { results = append(results, c) }
			for part := range slices.Chunk(places, rows) {
				fetch(part, func(c *core.Chunk) { e.runFetched(source, program, c, keep) })
			}
		}
		return index
	}}
}

// runFetched consumes c. Its time counts as the expressions', and not as the source's.
func (e *evaluator) runFetched(source *core.Scope, p *expr.Program, c *core.Chunk, emit core.Emit) {
	if c.Fault != nil {
		emit(c)
		return
	}
	defer ops.MoveTime(time.Now(), source, e.scope)
	if err := e.job(nil, p, c, nil, new(atomic.Int64))(emit); err != nil {
		panic(err) // A compiled program fails only by blaming a row.
	}
}

// fixedWidth returns the size of any row of a type, or -1 if rows can differ.
func fixedWidth(t *column.Type) (size int) {
	if t.Kind != column.Struct && t.RowWidth() == 0 {
		return -1
	}
	for _, f := range t.Fields {
		width := fixedWidth(f.Type)
		if size += width; width < 0 {
			return -1
		}
	}
	return size + t.RowWidth()
}
