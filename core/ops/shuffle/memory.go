package shuffle

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/tune"
)

// openInMemory shuffles in memory. deferred says that the input has been asked for deferred columns.
func (h *Shuffle) openInMemory(s *core.Scope, at *core.Position, deferred bool) (core.Stream, error) {
	m := &windowShuffler{Shuffle: h, scope: s, batchRows: s.BatchRows, held: s.Reserve()}
	if err := at.Read(&m.number, &m.done); err != nil {
		return nil, err
	}
	if h.Size == nil && m.number > 0 && at.Input(0) == nil { // The end, as a run by index gives it.
		return core.StreamOf(), nil
	}
	s.BatchRows = 0
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	if h.Size != nil {
		// The next window fills while this one drains, or all that follows would stall between them.
		input = s.ReadAhead(input, int(*h.Size))
	}
	m.input = core.NewCursor(input, at.Input(0))
	if h.Size != nil {
		return m.gather(deferred), nil
	}
	// Only once the input has been read is it known where the window lies.
	var started bool
	return core.OnClose(core.Lazy(func() (core.Stream, error) {
		if err := m.fill(); err != nil {
			return nil, err
		} else if m.spill != nil {
			return m.readSpill()
		}
		started = true
		return m.gather(deferred), nil
	}), func() {
		if !started {
			m.close()
		}
	}), nil
}

// gather starts the stage that gathers windows in memory, which closes m.
func (m *windowShuffler) gather(deferred bool) core.Stream {
	if ops.IsNarrowTable(&m.scope.Node.Properties) {
		return m.scope.Start(tableWork(m, deferred))
	}
	return m.scope.Start(m.scope.NativeWork(m.feed, m.close))
}

// A windowShuffler makes the jobs that gather each window in its order.
type windowShuffler struct {
	*Shuffle
	scope        *core.Scope
	input        *core.Cursor
	batchRows    int
	held         admission.Reservation
	current      *shuffleWindow
	spill        *spill // Has the window's elements, if they do not fit.
	number, done int64  // The window, and how much of it has been assigned.
	assigned     int64  // In all windows, to keep jobs in step with the batches.
}

// fill reads the next window, unless some of the last is still to be assigned.
func (m *windowShuffler) fill() error {
	if m.current != nil {
		return nil
	}
	w := &shuffleWindow{start: m.input.Point()}
	w.refs.Store(1)
	m.current = w
	m.held.Clear()
	for w.len < m.window() {
		c, err := m.input.Take(int(m.window() - w.len))
		if errors.Is(err, io.EOF) && w.len > 0 {
			break
		} else if err != nil {
			return err
		}
		c.Mark = nil
		w.chunks, w.len, w.bytes = append(w.chunks, c), w.len+int64(c.Len()), w.bytes+int64(c.Size())
		w.deferred = w.deferred || c.IsDeferred()
		if fits := m.held.Grow(c.Size()); m.Size == nil && (!fits || m.crowdsOthers()) {
			if err := m.spillWindow(); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		} else if !fits {
			return core.Errorf(core.MemoryError, "shuffle: its window passed the memory limit of %s at %d elements. Use "+
				"buffer_size=%d or less, shuffle before the step that enlarges the elements, or raise memory_limit.",
				tune.FormatBytes(m.scope.MemoryLimit), w.len, m.held.Fits(w.len))
		}
	}
	w.end = m.endOfWindow()
	w.places = column.NewRowFinder(w.lengths())
	w.findLists(m.scope)
	if m.done >= w.len {
		return core.ErrPosition
	}
	return nil
}

// crowdsOthers reports whether the window is about to leave no room for a step before it, such as batch.
func (m *windowShuffler) crowdsOthers() bool {
	return m.current.bytes > m.held.Room()/4*3 && m.scope.Memory.Used() > m.scope.MemoryLimit/4*3
}

// endOfWindow returns the input's point after a window that has just been read.
func (m *windowShuffler) endOfWindow() core.Point {
	if rewrite.ShuffledFiles(m.scope.Node) != nil { // A run by index could not tell it.
		return core.PointAt(nil)
	}
	return m.input.Point()
}

// chunkRows returns the length of the current window's chunks, and of the next, which may be less.
func (m *windowShuffler) chunkRows() (usual, next int64) {
	size := ops.GatherBytes
	if m.current.lists != nil {
		size = max(size, int(min(viewChunkBytes, m.scope.MemoryLimit/64)))
	}
	usual = int64(ops.RowsToCopy(int(m.current.bytes/m.current.len), size, m.batchRows))
	return usual, min(usual-m.assigned%usual, m.current.len-m.done)
}

func (m *windowShuffler) feed() (core.Job, error) {
	if err := m.fill(); err != nil {
		return nil, err
	}
	_, n := m.chunkRows()
	p := m.assign(n)
	return func(emit core.Emit) error {
		defer p.window.release()
		buffer, picks := p.picks(m.scope.Memory)
		defer buffer.Release()
		if p.window.lists != nil {
			emit(p.window.views(m.scope.Memory, picks, p.mark))
		} else {
			core.Gather(m.scope.Memory, p.window.chunks, picks, p.mark, emit)
		}
		return nil
	}, nil
}

// A windowRange is a run of a window's output. It holds a reference to the window.
type windowRange struct {
	window     *shuffleWindow
	order      random.Permutation
	first, len int64
	mark       core.Mark
}

func (m *windowShuffler) assign(n int64) *windowRange {
	w, number, first := m.current, m.number, m.done
	m.assigned += n
	if m.done += n; m.done == w.len {
		m.current, m.number, m.done = nil, number+1, 0
	} else {
		w.refs.Add(1)
	}
	return &windowRange{w, m.order(m.scope, number, w.len), first, n, windowMark(w.start, w.end, number, w.len).From(int(first))}
}

// windowMark returns the mark of all of a window's output.
func windowMark(start, end core.Point, number, size int64) core.Mark {
	return func(i int) *core.Position {
		if done := int64(i) + 1; done < size {
			return core.At(start.Position(), number, done)
		}
		return core.At(end.Position(), number+1, 0)
	}
}

func (p *windowRange) picks(a *mem.Account) (mem.Buffer, []column.Pick) {
	buffer, places := mem.Make[int64](a, int(p.len))
	picks := mem.View[column.Pick](buffer)
	for i := range places {
		places[i] = p.first + int64(i)
	}
	p.order.Apply(places)
	for i, place := range places {
		picks[i] = column.PickOf(p.window.places.Find(place)) // In the place's own memory.
	}
	return buffer, picks
}

func (m *windowShuffler) close() {
	m.input.Close()
	m.held.Clear()
	if m.current != nil {
		m.current.release()
	}
	if m.spill != nil {
		m.spill.close()
	}
}
