package shuffle

import (
	"slices"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
)

// A table of narrow columns is gathered one column at a time across as much of the window as
// possible: a column fits in cache, and a window does not.
const (
	tableBytes     = 128 << 20 // The most that is gathered together, unless it is deferred.
	columnJobBytes = 512 << 10
	cachedBytes    = 16 << 20 // Less than this may still be in cache when the consumer comes to it.
)

// isRegular reports whether a window's chunks are rows of one table, none of them null.
func isRegular(chunks []*core.Chunk) bool {
	return !slices.ContainsFunc(chunks, func(c *core.Chunk) bool {
		return c.Whole() || c.Data.Type != chunks[0].Data.Type || c.Tags.Type != chunks[0].Tags.Type || c.Data.Valid.Present()
	})
}

func tableRowBytes(t *column.Type) int64 { return int64(core.FixedRowBytes(t) + core.TagBytes) }

// tableWork lets one table be gathered while the one before it drains.
func tableWork(m *windowShuffler, deferred bool) core.Work {
	s, t := m.scope, &tableShuffler{windowShuffler: m}
	work := s.NativeWork(t.feed, t.close)
	if s.Ahead {
		rows := m.window()
		if !deferred {
			rows = min(rows, tableBytes/tableRowBytes(s.Node.Element))
		}
		work.Workers, work.Jobs = s.Threads, work.Jobs+len(s.Node.Element.Fields)
		work.Bytes, work.Elements = 0, int(rows)+1
	}
	return work
}

// A tableShuffler makes jobs that each gather some columns of a large windowRange.
type tableShuffler struct {
	*windowShuffler
	table *table // Has columns that are still to be assigned.
	next  int
}

func (m *tableShuffler) feed() (core.Job, error) {
	if m.table == nil {
		if err := m.fill(); err != nil {
			return nil, err
		}
		w := m.current
		usual, first := m.chunkRows()
		n := w.len - m.done
		if !w.deferred {
			n = min(n, first+min(tableBytes, m.scope.MemoryLimit/8)/(w.bytes/w.len+1)/usual*usual)
			if 4*n < w.len || !isRegular(w.chunks) {
				return m.windowShuffler.feed()
			}
		} else if !isRegular(w.chunks) {
			return nil, errBadDeferredRow
		}
		m.table, m.next = newTable(m.scope, m.assign(n), first, usual), 0
	}
	t, from := m.table, m.next
	to, lease := min(from+t.columnsPerJob, t.columns), t.lease
	if m.next = to; to == t.columns {
		m.table = nil
	} else {
		lease.Retain()
	}
	return func(emit core.Emit) error {
		defer lease.Release()
		for i := from; i < to; i++ {
			if err := t.gather(i); err != nil {
				return errBadDeferredRow
			}
		}
		// The other jobs emit nothing, so whichever ends last may, and the order holds.
		if t.gathered.Add(int32(to-from)) == int32(t.columns) {
			ops.EmitAll(t.out, emit)
			t.out = nil
		}
		return nil
	}, nil
}

func (m *tableShuffler) close() {
	if m.table != nil {
		m.table.lease.Release()
	}
	m.windowShuffler.close()
}

// A table is a windowRange that is being gathered. Its last column is the tags.
type table struct {
	*windowRange
	memory                 *mem.Account
	route                  *column.TwoPassGather
	out                    []*core.Chunk
	lengths                []int
	columns, columnsPerJob int
	gathered               atomic.Int32
	lease                  mem.Buffer
}

// newTable takes over p, which it cuts into chunks of the usual length after the first.
func newTable(s *core.Scope, p *windowRange, first, usual int64) *table {
	w := p.window
	element, size := w.chunks[0].Data.Type, w.bytes/w.len*p.len
	t := &table{windowRange: p, memory: s.Memory, columns: len(element.Fields) + 1}
	t.columnsPerJob = int(columnJobBytes*int64(t.columns)/size) + 1
	for done, n := int64(0), first; done < p.len; done, n = done+n, min(usual, p.len-done-n) {
		data := column.Column{Type: element, Len: int(n), Children: make([]column.Column, len(element.Fields))}
		t.out, t.lengths = append(t.out, &core.Chunk{Data: data, Mark: p.mark.From(int(done))}), append(t.lengths, int(n))
	}
	t.route = column.NewTwoPassGather(s.Memory, w.lengths(), int(p.len), p.order.Items(p.first, p.len))
	t.route.BypassCache = size > cachedBytes
	t.lease = mem.Lease(func() {
		core.ReleaseAll(t.out)
		t.route.Release()
		w.release()
	})
	return t
}

// columnOf returns a column of a chunk, or nil if it is deferred.
func (t *table) columnOf(c *core.Chunk, i int) *column.Column {
	if i == t.columns-1 {
		return &c.Tags
	} else if c.IsDeferred() {
		return nil
	}
	return &c.Data.Children[i]
}

// gather fills one column of the output. If that takes every row, it frees the window's as it goes.
func (t *table) gather(i int) (err error) {
	chunks, typ := t.window.chunks, t.out[0].Data.Type
	if i < t.columns-1 {
		typ = typ.Fields[i].Type
	} else {
		typ = chunks[0].Tags.Type
	}
	transit := t.route.Begin(t.memory, typ)
	defer transit.Release()
	for k, c := range chunks {
		var source column.Column
		var coming *column.Column
		switch held := t.columnOf(c, i); {
		case held == nil:
			if source, err = c.TakeField(i); err != nil {
				return err
			}
		case t.len == t.window.len:
			source, *held = *held, column.Column{}
		default:
			source = held.Retain()
		}
		if k+1 < len(chunks) {
			coming = t.columnOf(chunks[k+1], i)
		}
		transit.Add(source, coming)
	}
	for k, part := range transit.Finish(t.lengths) {
		*t.columnOf(t.out[k], i) = part
	}
	return nil
}
