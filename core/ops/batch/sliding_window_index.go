package batch

import (
	"bytes"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
)

// Index implements core.Indexer. A window is fetched as its rows, which then need no second copy.
func (w *SlidingWindow) Index(s *core.Scope) core.Index {
	input := s.FlatIndex(0)
	index := core.Index{Len: s.Node.Length, Table: core.Table{Waits: input.Waits}}
	windowBytes := float64(w.Size) * float64(input.RowBytes+core.TagBytes)
	if windowBytes > float64(s.MemoryLimit) {
		index.Fetch = func(places []int64, emit core.Emit) {
			for range places {
				emit(&core.Chunk{Fault: w.errTooLarge(s)})
			}
		}
		return index
	}
	if index.RowBytes = int(windowBytes); input.RemoteRows > 0 {
		index.RemoteRows = max(input.RemoteRows/int(w.Size), 1)
	}
	if input.SizeOf != nil {
		index.SizeOf = func(place int64) (size int) {
			for _, row := range w.rowsOf([]int64{place}) {
				size += input.SizeOf(row)
			}
			return size
		}
	}
	copyRuns := ops.CopyRunsOfInput(s, int(w.Size))
	index.Fetch = func(places []int64, emit core.Emit) {
		if w.Stride == 1 {
			starts := w.startsOf(places)
			if rows, ok := copyRuns(starts); ok {
				w.emitChecked(s, rows, tagsOf(input, starts), emit)
				return
			}
		}
		var fetched []*core.Chunk
		input.Fetch(w.rowsOf(places), func(c *core.Chunk) { fetched = append(fetched, c) })
		w.emitFetched(s, core.NewCursor(core.Each(core.StreamOf(fetched...), ofOneType(s)), nil), emit)
	}
	return index
}

// startsOf returns the input's row at which each of some windows begins.
func (w *SlidingWindow) startsOf(places []int64) []int64 {
	starts := make([]int64, len(places))
	for i, place := range places {
		next, _ := slices.BinarySearch(w.firstWindows, place+1)
		starts[i] = w.firstRows[next-1] + (place-w.firstWindows[next-1])*w.Shift
	}
	return starts
}

// tagsOf returns the tags of some rows, none of which fails.
func tagsOf(input core.Index, rows []int64) (tags []core.Tag) {
	input.Fetch(rows, func(c *core.Chunk) {
		tags = append(tags, c.Examples()...)
		c.Release()
	})
	return tags
}

// rowsOf returns the input's rows of each of some windows.
func (w *SlidingWindow) rowsOf(places []int64) []int64 {
	rows := make([]int64, 0, len(places)*int(w.Size))
	for _, first := range w.startsOf(places) {
		for i := range w.Size {
			rows = append(rows, first+i*w.Stride)
		}
	}
	return rows
}

// emitFetched emits the windows of some fetched rows, and closes their cursor.
func (w *SlidingWindow) emitFetched(s *core.Scope, rows *core.Cursor, emit core.Emit) {
	defer rows.Close()
	var parts []*core.Chunk
	var good int64
	for {
		c, err := rows.Take(1 << 30)
		if err == nil && c.Fault == nil {
			parts, good = append(parts, c), good+int64(c.Len())
			continue
		}
		if good >= w.Size {
			w.emitJoined(s, parts, int(good/w.Size), emit)
		}
		if core.ReleaseAll(parts); err != nil {
			return
		}
		emit(c)
		_ = rows.Skip(w.Size - good%w.Size - 1) // The rest of the failed window.
		parts, good = nil, 0
	}
}

// emitJoined emits the first n windows of some consecutive rows.
func (w *SlidingWindow) emitJoined(s *core.Scope, parts []*core.Chunk, n int, emit core.Emit) {
	data, firsts, next := make([]*column.Column, len(parts)), make([]core.Tag, 0, n+1), 0
	for i, part := range parts {
		for data[i] = &part.Data; next < part.Len(); next += int(w.Size) {
			firsts = append(firsts, part.Tag(next))
		}
		next -= part.Len()
	}
	w.emitChecked(s, column.Concat(s.Memory, data), firsts[:n], emit)
}

// emitChecked is emitWindows for rows that were chosen by the plan's runs.
func (w *SlidingWindow) emitChecked(s *core.Scope, rows column.Column, firsts []core.Tag, emit core.Emit) {
	if w.crossesRuns(&rows, len(firsts)) {
		rows.Release()
		for _, first := range firsts {
			emit(&core.Chunk{Lead: first, Fault: core.Errorf(core.PlanError, "%s: %s.", s.Node.Name, errOtherRuns)})
		}
		return
	}
	_ = w.emitWindows(s, rows, firsts, nil, emit) // Its only errors are of single windows, which it emits.
}

// crossesRuns reports whether one of n windows ends in another run than it began in, as it may in a stored plan.
func (w *SlidingWindow) crossesRuns(rows *column.Column, n int) bool {
	if w.By == nil {
		return false
	}
	keys, _ := w.By.Of(rows)
	var first, last []byte
	for row := 0; row < n*int(w.Size) && bytes.Equal(first, last); row += int(w.Size) {
		first, last = keys.Append(first[:0], row), keys.Append(last[:0], row+int(w.Size)-1)
	}
	return !bytes.Equal(first, last)
}
