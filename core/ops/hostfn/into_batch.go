package hostfn

import (
	"sync"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// A fast path that copies a function's large tensors straight to their places in the batch that they will join.
// batch then finds its parts side by side, and joins them without a second copy. A wrong guess at where batches
// begin, or a tensor of another size, costs that copy. One row keeps a whole buffer alive, so planning stops
// once a buffer has gone mostly unused.

// batchPlanner assigns each task its rows of a batch. A nil one assigns none. Only noteFailure is safe for concurrent use.
type batchPlanner struct {
	scope    *core.Scope
	current  *plannedBatch
	next     int // The first of current's rows that has not been assigned.
	assigned int64
	failed   atomic.Int64 // Assigned rows that will be in no batch.
	large    atomic.Bool  // Some result has been worth placing.
}

// newBatchPlanner returns nil unless the step's results go straight into batches.
func newBatchPlanner(s *core.Scope) *batchPlanner {
	if !s.Optimize || s.BatchFeed == nil || s.BatchRows < 2 {
		return nil
	}
	return &batchPlanner{scope: s}
}

// room returns how many rows are left in the current batch.
func (p *batchPlanner) room() int {
	if p.current != nil {
		return p.current.rows - p.next
	}
	rows := int64(p.scope.BatchRows)
	return int(rows - max(p.assigned-p.failed.Load(), 0)%rows)
}

// limit shortens a task of large results to what the current batch has room for.
func (p *batchPlanner) limit(elements int) int {
	if p == nil || !p.large.Load() || p.scope.BatchFeed.Wasteful.Load() {
		return elements
	}
	return min(elements, p.room())
}

// assign returns the rows for the results of some elements, or nil if those are not all in one batch.
func (p *batchPlanner) assign(elements *core.Chunk) (rows *batchRows) {
	if p == nil || elements.Whole() {
		return nil
	}
	n, room := elements.Len(), p.room()
	if n <= room {
		if p.current == nil {
			p.current, p.next = newPlannedBatch(p, room), 0
		}
		rows = &batchRows{batch: p.current, lease: p.current.lease.Retain(), next: p.next, end: p.next + n}
	}
	if p.next, p.assigned = p.next+n, p.assigned+int64(n); n >= room {
		p.close()
	}
	return rows
}

// noteFailure says that an assigned element will be in no batch.
func (p *batchPlanner) noteFailure() {
	if p != nil {
		p.failed.Add(1)
	}
}

func (p *batchPlanner) close() {
	if p != nil && p.current != nil {
		p.current.lease.Release()
		p.current = nil
	}
}

// A plannedBatch has a buffer for each large tensor of an element, from when the first result tells its size.
type plannedBatch struct {
	planner *batchPlanner
	rows    int
	lease   mem.Buffer

	mu          sync.Mutex
	buffers     map[int]mem.Buffer // By the number of the leaf.
	bytes, used int64
}

func newPlannedBatch(p *batchPlanner, rows int) *plannedBatch {
	b := &plannedBatch{planner: p, rows: rows, buffers: map[int]mem.Buffer{}}
	b.lease = mem.Lease(func() {
		if 2*b.used < b.bytes {
			p.scope.BatchFeed.Wasteful.Store(true)
		}
		for _, buffer := range b.buffers {
			buffer.Release()
		}
	})
	return b
}

// place returns the memory of some rows of a leaf, or an absent buffer.
func (b *plannedBatch) place(leaf, rowBytes, first, n int) mem.Buffer {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, size := b.planner.scope, rowBytes*b.rows
	buffer, known := b.buffers[leaf]
	// It is allocated before it is known that the input will fill it.
	if !known && !s.BatchFeed.Wasteful.Load() && b.bytes+int64(size) <= s.StreamBytes()/4 {
		buffer, b.bytes = s.Memory.Alloc(size), b.bytes+int64(size)
		b.buffers[leaf] = buffer
		b.planner.large.Store(true)
	}
	if len(buffer.Bytes) != size {
		return mem.Buffer{}
	}
	b.used += int64(n * rowBytes)
	return buffer.Slice(first*rowBytes, (first+n)*rowBytes)
}

// batchRows are one task's rows of a batch.
type batchRows struct {
	mu        sync.Mutex
	batch     *plannedBatch
	lease     mem.Buffer
	next, end int
}

// Own implements core.ResultOwner.
func (r *batchRows) Own(a *mem.Account, results column.Column) column.Column {
	r.mu.Lock()
	defer r.mu.Unlock()
	if results.Len == 0 || results.Len > r.end-r.next {
		return column.Own(a, results)
	}
	results, _ = r.ownLeaves(a, results, 0)
	// A batch that is still referred to would be copied when it is delivered.
	if r.next += results.Len; r.next == r.end {
		r.release()
	}
	return results
}

// ownLeaves numbers the leaves of c from a first, and also returns the number after its last.
func (r *batchRows) ownLeaves(a *mem.Account, c column.Column, leaf int) (column.Column, int) {
	if c.Type.Kind == column.Struct && !c.Valid.Present() {
		for i := range c.Children {
			c.Children[i], leaf = r.ownLeaves(a, c.Children[i], leaf)
		}
		return c, leaf
	}
	if rowBytes := column.UniformTensorBytes(&c); rowBytes >= core.LargeElement {
		if place := r.batch.place(leaf, rowBytes, r.next, c.Len); place.Present() {
			return column.MoveTensors(a, c, place), leaf + 1
		}
	}
	return column.Own(a, c), leaf + 1
}

func (r *batchRows) release() {
	r.lease.Release()
	r.lease, r.next = mem.Buffer{}, r.end
}

// close gives up the rows that have not been filled. It does nothing if r is nil.
func (r *batchRows) close() {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.release()
	}
}
