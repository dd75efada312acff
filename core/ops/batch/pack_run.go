package batch

import (
	"fmt"
	"sync"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// A packRun decides which pieces make each row, and makes the jobs that copy them.
type packRun struct {
	*Pack
	replay
	scope     *core.Scope
	input     *core.Cursor
	advance   func() error // Reads some input, and may add to ready.
	packer    *ragged.Packer
	held      admission.Reservation
	batchRows int
	chunkRows int // Of the output.
	jobRows   int // A whole number of chunks.

	pieces  []ragged.Piece // In no row yet.
	tags    []core.Tag     // For each of them that may begin a row, that row's tag.
	origins []core.Origin  // concat: of each document in pieces.
	filled  int            // concat: the tokens in pieces.
	used    int64          // concat: the next document's tokens so far. Otherwise: the window's inputs.

	ready    []*packedRow
	assigned int
	err      error // Follows ready.
}

// A packedRow is a row that is yet to be written, or a failed element.
type packedRow struct {
	pieces []ragged.Piece
	tag    core.Tag
	more   []core.Origin // Of its documents after the first.
	fault  *core.Error
	after  checkpoint
}

// Rows are reused with their slices, which would otherwise be most of what the collector has to do.
var spareRows = sync.Pool{New: func() any { return new(packedRow) }}

// adopt returns the packer for a type of element. The first one settles the rows' type.
func (r *packRun) adopt(t *column.Type) (*ragged.Packer, error) {
	packer, err := r.For(t)
	switch {
	case err != nil:
		return nil, err
	case r.packer == nil:
		if int64(packer.RowBytes()) > r.scope.MemoryLimit/4/int64(max(r.batchRows, 1)) {
			r.batchRows = 0
		}
		r.packer, r.chunkRows = packer, ops.RowsToCopy(packer.RowBytes(), regroupBytes, r.batchRows)
		r.jobRows = r.chunkRows * ops.ChunksPerJob(r.scope, r.chunkRows*packer.RowBytes())
	case packer.Items != r.packer.Items:
		return nil, fmt.Errorf("some documents hold %s and others %s. Cast them to one type first", r.packer.Items, packer.Items)
	}
	return packer, nil
}

// put queues a copy of an output, unless it came before the restore. If next is not nil, the step can begin
// again there afterwards.
func (r *packRun) put(row packedRow, next *checkpoint) {
	fresh := r.give(row.fault != nil)
	if next != nil {
		r.checkpoint = *next
	}
	if fresh {
		kept := spareRows.Get().(*packedRow)
		kept.pieces, kept.more = append(kept.pieces, row.pieces...), append(kept.more, row.more...)
		kept.tag, kept.fault, kept.after = row.tag, row.fault, r.reached()
		r.ready = append(r.ready, kept)
	} else {
		ragged.Release(row.pieces)
	}
}

// wanted returns how many rows the next job takes at most.
func (r *packRun) wanted() int {
	if r.packer == nil {
		return 1
	}
	return r.jobRows - r.assigned%r.chunkRows
}

func (r *packRun) feed() (core.Job, error) {
	// A chunk that is one whole batch is handed over without another copy, and its rows are of no use
	// to the consumer any sooner. Otherwise no row waits for input.
	n := 0
	for {
		for n < min(len(r.ready), r.wanted()) && r.ready[n].fault == nil {
			n++
		}
		if r.err != nil || n < len(r.ready) || n == r.wanted() {
			break
		}
		if head, _ := r.input.Buffered(); n > 0 && head == nil {
			if r.chunkRows != r.batchRows {
				break
			} else if whole := n - (r.assigned+n)%r.chunkRows; whole > 0 {
				n = whole
				break
			}
		}
		r.err = r.advance()
	}
	if len(r.ready) == 0 {
		return nil, r.ending(r.err)
	}
	if n > 0 && int64(r.packer.RowBytes()) > r.scope.MemoryLimit {
		return nil, core.Errorf(core.MemoryError, "pack: one row takes %s, over the memory limit of %s. Use a smaller "+
			"length, or raise memory_limit.", tune.FormatBytes(int64(r.packer.RowBytes())), tune.FormatBytes(r.scope.MemoryLimit))
	}
	rows, assigned, chunkRows := r.ready[:max(n, 1)], r.assigned, max(r.chunkRows, 1)
	if r.ready, r.assigned = r.ready[len(rows):], r.assigned+n; len(r.ready) == 0 {
		r.ready = make([]*packedRow, 0, r.jobRows)
	}
	return func(emit core.Emit) error {
		defer func() { releaseRows(rows) }()
		var out []*core.Chunk
		for n := chunkRows - assigned%chunkRows; len(rows) > 0; n = chunkRows {
			part := rows[:min(n, len(rows))]
			rows = rows[len(part):]
			out = append(out, r.write(part))
		}
		ops.EmitAll(out, emit)
		return nil
	}, nil
}

// write consumes rows, or one failed element.
func (r *packRun) write(rows []*packedRow) *core.Chunk {
	defer releaseRows(rows)
	after := make([]checkpoint, len(rows))
	for i, row := range rows {
		after[i] = row.after
	}
	out := &core.Chunk{Mark: func(i int) *core.Position { return after[i].position() }}
	if out.Fault = rows[0].fault; out.Fault != nil {
		out.Lead = rows[0].tag
		return out
	}
	var tags []core.Tag
	out.Data = r.packer.Write(r.scope.Memory, len(rows), func(i int) []ragged.Piece { return rows[i].pieces })
	out.Tags, tags = core.MakeTags(r.scope.Memory, len(rows))
	for i := range rows {
		tags[i] = rows[i].tag
	}
	out.Tags = core.WithExtraOrigins(r.scope.Memory, out.Tags, func(i int) []core.Origin { return rows[i].more })
	return out
}

func releaseRows(rows []*packedRow) {
	for _, row := range rows {
		ragged.Release(row.pieces)
		clear(row.pieces)
		*row = packedRow{pieces: row.pieces[:0], more: row.more[:0]}
		spareRows.Put(row)
	}
}

func (r *packRun) close() {
	r.input.Close()
	r.held.Clear()
	ragged.Release(r.pieces)
	releaseRows(r.ready)
}
