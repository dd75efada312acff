package ops

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/tune"
)

// Shuffle permutes consecutive windows of Size elements, or the whole input if that is nil. The
// order is the same whether it works by index or in memory. In memory, its position is the window's
// number, the count of its elements so far, and the input's position at the window's start.
type Shuffle struct {
	Size      *int64 `json:"buffer_size"`
	Seed      *int64 `json:"seed"`
	Reshuffle *bool  `json:"reshuffle_each_iteration"`
}

func (h *Shuffle) window() int64 {
	if h.Size == nil {
		return math.MaxInt64
	}
	return *h.Size
}

func (h *Shuffle) reshuffles() bool { return h.Reshuffle == nil || *h.Reshuffle }

// Describe implements core.Op.
func (h *Shuffle) Describe(n *core.Node) error {
	switch {
	case h.window() < 1:
		return fmt.Errorf("buffer_size is %d; it must be 1 or more, or None to shuffle everything", h.window())
	case h.Size == nil && n.Length == core.Infinite:
		return errors.New("its input never ends. Shuffle before repeat(), or pass buffer_size")
	case n.Indexed && n.Length > h.window():
		n.Warn("shuffle(%d) mixes only within windows of that size, but its input of %d elements is read by "+
			"index: shuffle() with no size mixes all of it, and takes no memory.", h.window(), n.Length)
	}
	if h.Size != nil {
		warnOfSortedFiles(n)
	}
	describeRandomOrder(n, h.Seed, h.reshuffles())
	n.Identify("buffer_size=%s, seed=%s, reshuffle_each_iteration=%t", optional(h.Size), optional(h.Seed), h.reshuffles())
	return nil
}

func describeRandomOrder(n *core.Node, seed *int64, changes bool) {
	n.RandomSteps++
	n.Random, n.Shuffled = true, true
	n.UnseededOrder = n.UnseededOrder || seed == nil
	if changes {
		n.RandomOrder, n.Cuts = true, &core.Cuts{}
	}
}

func optional[T any](value *T) string {
	if value == nil {
		return "None"
	}
	return fmt.Sprint(*value)
}

func (h *Shuffle) order(s *core.Scope, window, n int64) core.Permutation {
	seed := s.StepSeed(h.Seed, 0)
	if h.reshuffles() {
		seed = s.PassSeed(h.Seed, 0)
	}
	return core.NewPermutation(n, core.HashAll(seed, s.Node.Shard, uint64(window)))
}

// Index implements core.Indexer.
func (h *Shuffle) Index(s *core.Scope) core.Index {
	total, size := s.Node.Length, h.window()
	return s.InputIndex().Then(total, func(places []int64) {
		for len(places) > 0 {
			window := places[0] / size
			first, n := window*size, 0
			for ; n < len(places) && uint64(places[n]-first) < uint64(size); n++ {
				places[n] -= first
			}
			order := h.order(s, window, min(size, total-first))
			order.Apply(places[:n])
			for i := range places[:n] {
				places[i] += first
			}
			places = places[n:]
		}
	})
}

// Open implements core.Op.
func (h *Shuffle) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return readByIndex(s, h.Index(s), at)
	} else if shuffledCache(s.Node) != nil {
		return readShuffledCache(s, at)
	}
	m := &mixer{Shuffle: h, scope: s, batchRows: s.BatchRows, held: s.Reserve()}
	if err := at.Read(&m.number, &m.done); err != nil {
		return nil, err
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
	work := s.NativeWork(m.feed, m.close)
	if m.table = isNarrowTable(&s.Node.Facts); m.table {
		// Its jobs are large, and each spreads itself over the threads.
		work.Workers, work.Jobs = 1, min(work.Jobs, 2)
	}
	return s.Start(work), nil
}

// A mixer deals out the jobs that gather each window in its order.
type mixer struct {
	*Shuffle
	scope        *core.Scope
	input        *core.Cursor
	batchRows    int
	table        bool // The elements are a narrow table.
	held         core.Reservation
	current      *shuffleWindow
	number, done int64 // The window, and how much of it has been dealt.
	dealt        int64 // In all windows, to keep jobs in step with the batches.
}

func (m *mixer) fill() error {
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
		if !m.held.Grow(c.Size()) {
			return core.Errorf(core.MemoryError, "shuffle: its window passed the memory limit of %s at %d elements. Use "+
				"buffer_size=%d or less, shuffle before the step that enlarges the elements, or raise memory_limit.",
				tune.FormatBytes(m.scope.MemoryLimit), w.len, max(int64(float64(w.len)*float64(m.held.Room())/float64(w.bytes)/2), 1))
		}
	}
	w.end = m.input.Point()
	w.index()
	w.offer(m.scope)
	if m.done >= w.len {
		return core.ErrPosition
	}
	return nil
}

// gatherBytes is large so that each column is read many times while it is in cache.
const gatherBytes = 2 << 20

func (m *mixer) feed() (core.Job, error) {
	if m.current == nil {
		if err := m.fill(); err != nil {
			return nil, err
		}
	}
	w, number, first := m.current, m.number, m.done
	rows := int64(rowsToCopy(int(w.bytes/w.len), gatherBytes, m.batchRows))
	part := rows - m.dealt%rows
	n := min(part, w.len-first)
	if m.table {
		more := min(tableJobBytes, m.scope.MemoryLimit/8) / (w.bytes/w.len + 1) / rows
		n = min(part+more*rows, w.len-first)
	}
	m.dealt += n
	if m.done += n; m.done == w.len {
		m.current, m.number, m.done = nil, number+1, 0
	} else {
		w.refs.Add(1)
	}
	start, end, size := w.start, w.end, w.len
	mark := func(i int) *core.Position {
		if done := first + int64(i) + 1; done < size {
			return core.At(start.Position(), number, done)
		}
		return core.At(end.Position(), number+1, 0)
	}
	return func(emit core.Emit) error {
		defer w.release()
		buffer, places := mem.Make[int64](m.scope.Memory, int(n))
		defer buffer.Release()
		for i := range places {
			places[i] = first + int64(i)
		}
		order, picks := m.order(m.scope, number, size), mem.View[column.Pick](buffer)
		order.Apply(places)
		for i, place := range places {
			picks[i] = w.find(place) // In the place's own memory.
		}
		if w.lists != nil {
			emit(w.lend(m.scope.Memory, picks, mark))
			return nil
		}
		part := min(part, n)
		parts := slices.AppendSeq([][]column.Pick{picks[:part]}, slices.Chunk(picks[part:], int(rows)))
		if m.table && 4*n >= size && isRegular(w.chunks) {
			gatherTable(m.scope, w.chunks, picks, parts, mark, emit)
			return nil
		}
		done := 0
		for _, picks := range parts {
			core.Gather(m.scope.Memory, w.chunks, picks, core.Mark(mark).From(done), emit)
			done += len(picks)
		}
		return nil
	}, nil
}

func (m *mixer) close() {
	m.input.Close()
	m.held.Clear()
	if m.current != nil {
		m.current.release()
	}
}
