package combine

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
	"headrace/core/tune"
)

// GroupByWindow collects the elements of each key. Once a key has a full window, it yields all of the dataset that
// a function returns for (key, handle), where the handle is that of a Group. At the end it does so for the windows
// that are left, in the order of their keys. A failed element is passed on as soon as it comes.
//
// Its input is (key, element) or, if it has no Size, (size, (key, element)).
//
// Its position is a checkpoint, the count of windows and failed elements that are done since, and the position in the
// function's dataset. The checkpoint is its input's position before the oldest element that waits, the count of
// elements read from there, and the place among those at which each open window begins.
type GroupByWindow struct {
	Function  *hostfn.Function `json:"function"`
	Size      *int64           `json:"window_size"`
	Signature column.Declared  `json:"output_signature"`
}

// mostListed keeps a state small. While more windows are open, the checkpoint stays where it was.
const mostListed = 256

// Traits implements core.Op.
func (g *GroupByWindow) Traits() traits.Set {
	return traits.Set{Code: g.Function.Code(traits.Datasets)}
}

// Describe implements core.Op.
func (g *GroupByWindow) Describe(n *core.Node) error {
	if g.Size != nil && *g.Size < 1 {
		return fmt.Errorf("window_size is %d; it must be 1 or more", *g.Size)
	} else if err := g.checkInput(n.Element); err != nil {
		return err
	}
	if n.Length != 0 {
		n.Length = core.UnknownLength
	}
	n.Element, n.Depth = g.Signature.Type, 0
	n.RandomSteps++ // The datasets that the function returns take their seed from this step's.
	n.Identify("window_size=%s", ops.OrNone(g.Size))
	return g.Function.Describe(n)
}

// Open implements core.Op.
func (g *GroupByWindow) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	r := &groupingRun{GroupByWindow: g, scope: s, held: s.Reserve(), open: map[groupKey]*window{}, resume: at.Input(1)}
	r.checkpoint.start = core.PointAt(at.Input(0))
	if at != nil {
		if len(at.Counts) < 2 || slices.Min(at.Counts) < 0 {
			return nil, core.ErrPosition
		}
		r.stale, r.checkpoint.read, r.checkpoint.firsts = at.Counts[0], at.Counts[1], at.Counts[2:]
		r.restored = r.checkpoint
	}
	s.BatchRows = 0
	input, err := ops.OpenAhead(s, at.Input(0))
	if err != nil {
		return nil, err
	}
	r.input = core.NewCursor(core.Each(input, g.screen(s)), at.Input(0))
	r.reducer = &innerOpener{scope: s, pool: hostfn.NewOnDemandPool(s, g.Function), seed: s.StepSeed(nil, 0)}
	return s.ReadAhead(hostfn.Conform(s, ops.Produce(r.next, r.close), g.Signature.Type), 0), nil
}

// A window is the elements of one key that wait.
type window struct {
	key        groupKey
	size, rows int64
	first      int64      // The number of its first element in the input.
	before     core.Point // That element.
	parts      []*core.Chunk
	bytes      int
	picks      []column.Pick // Its rows in the chunk at hand, which are not in parts yet.
}

type groupCheckpoint struct {
	start  core.Point
	read   int64
	firsts []int64 // Sorted.
}

type groupingRun struct {
	*GroupByWindow
	scope   *core.Scope
	input   *core.Cursor
	reducer *innerOpener
	held    admission.Reservation

	read    int64
	open    map[groupKey]*window
	touched []*window // Those that have had picks.
	left    []*window // Once the input has ended, in order.
	reduced core.Stream

	checkpoint  groupCheckpoint
	done, stale int64 // Windows and failed elements since the checkpoint, and how many came before the restore.
	restored    groupCheckpoint
	resume      *core.Position
}

func (r *groupingRun) next(emit core.Emit) error {
	if r.reduced != nil {
		c, err := r.reduced.Next()
		if err == nil {
			emit(r.marked(c, c.Mark))
		} else if errors.Is(err, io.EOF) {
			r.reduced.Close()
			r.reduced, r.done, err = nil, r.done+1, nil
		}
		return err
	}
	head, first, err := r.input.Peek()
	switch {
	case errors.Is(err, io.EOF):
		return r.flush()
	case err != nil:
		return err
	case head.Fault != nil:
		r.passFailed(emit)
		return nil
	}
	return r.collect(head, first)
}

// marked gives c the step's mark. inner is nil for an element that no function's dataset gave.
func (r *groupingRun) marked(c *core.Chunk, inner core.Mark) *core.Chunk {
	checkpoint, done := r.checkpoint, r.done
	c.Mark = func(i int) *core.Position {
		at := core.At(checkpoint.start.Position(), append([]int64{done, checkpoint.read}, checkpoint.firsts...)...)
		if inner != nil {
			at.Inputs = append(at.Inputs, inner(i))
		}
		return at
	}
	return c
}

// settle moves the checkpoint to where the input stands, unless too many windows are open.
func (r *groupingRun) settle() bool {
	if len(r.open) > mostListed {
		return false
	}
	oldest, start, firsts := r.read, r.input.Point(), make([]int64, 0, len(r.open))
	for _, w := range r.open {
		if firsts = append(firsts, w.first); w.first < oldest {
			oldest, start = w.first, w.before
		}
	}
	slices.Sort(firsts)
	for i := range firsts {
		firsts[i] -= oldest
	}
	r.checkpoint, r.done = groupCheckpoint{start, r.read - oldest, firsts}, 0
	return true
}

// skipStale reports whether the next window or failed element was done before the restore, and counts it if so.
func (r *groupingRun) skipStale() bool {
	if r.stale == 0 {
		return false
	}
	r.stale, r.done = r.stale-1, r.done+1
	return true
}

func (r *groupingRun) passFailed(emit core.Emit) {
	failed, _ := r.input.Take(1)
	if r.read++; r.read <= r.restored.read || r.skipStale() {
		return
	}
	if !r.settle() {
		r.done++
	}
	emit(r.marked(failed, nil))
}

// collect adds the rows of a chunk to their windows, until one of those is full.
func (r *groupingRun) collect(head *core.Chunk, first int) error {
	c, before := head.Retain(), r.input.Point()
	defer c.Release()
	rows := r.partsOf(&c.Data)
	var full *window
	end := first
	for ; end < c.Len() && full == nil; end, r.read = end+1, r.read+1 {
		key := rows.key(end)
		w := r.open[key]
		if w == nil {
			if _, listed := slices.BinarySearch(r.restored.firsts, r.read); r.read < r.restored.read && !listed {
				continue // Its window was done before the checkpoint.
			}
			if w = (&window{key: key, size: rows.size(end), first: r.read, before: before}); end > first {
				w.before = c.Mark.After(end - 1)
			}
			r.open[key] = w
		}
		if w.picks == nil {
			r.touched = append(r.touched, w)
		}
		if w.picks, w.rows = append(w.picks, column.Pick(end)), w.rows+1; w.rows == w.size {
			full = w
		}
	}
	r.input.Advance(end - first)
	if end == c.Len() {
		for _, w := range r.touched {
			if err := r.keep(w, c, rows.elements); err != nil {
				return err
			}
		}
		r.touched = nil
	}
	if full == nil {
		return nil
	} else if err := r.keep(full, c, rows.elements); err != nil {
		return err
	}
	r.settle()
	return r.reduce(full)
}

// About what a part of a window takes beside its values, and what each of its columns adds to that.
const (
	partBytes   = 1536
	columnBytes = 256
)

// keep copies a window's rows out of c, or one that fills slowly would pin a whole chunk for each of its elements.
func (r *groupingRun) keep(w *window, c *core.Chunk, elements *column.Column) error {
	if w.picks == nil {
		return nil
	}
	bytes := partBytes + columnBytes*len(elements.Children) + len(w.key.text)
	core.Gather(r.scope.Memory, []*core.Chunk{{Data: *elements, Tags: c.Tags}}, w.picks, nil, func(part *core.Chunk) {
		w.parts, bytes = append(w.parts, part), bytes+part.Size()
	})
	if w.picks, w.bytes = nil, w.bytes+bytes; !r.held.Grow(bytes) {
		return core.Errorf(core.MemoryError, "%s: the elements that wait in %d windows passed the memory limit of %s. "+
			"Use fewer keys or a smaller window_size, or raise memory_limit.", r.scope.Node.Name, len(r.open), tune.FormatBytes(r.scope.MemoryLimit))
	}
	return nil
}

// flush reduces the next of the windows that the input's end has left open.
func (r *groupingRun) flush() error {
	if r.left == nil {
		r.left = slices.SortedFunc(maps.Values(r.open), func(x, y *window) int { return x.key.compare(y.key) })
	}
	if r.read < r.restored.read || len(r.left) == 0 && r.stale > 0 {
		return core.ErrPosition
	} else if len(r.left) == 0 {
		return io.EOF
	}
	w := r.left[0]
	r.left[0], r.left = nil, r.left[1:]
	return r.reduce(w)
}

// reduce closes a window, and opens the dataset that the function returns for it.
func (r *groupingRun) reduce(w *window) error {
	delete(r.open, w.key)
	a := r.scope.Memory
	handle, takeBack := lend(r.scope.Run, w.parts)
	finish := func() {
		takeBack()
		r.held.Grow(-w.bytes)
	}
	if r.skipStale() {
		finish()
		return nil
	}
	arguments := &core.Chunk{Data: ops.TupleOf(w.key.column(a), column.FromValues(a, column.Int64, []int64{handle}))}
	arguments.Tags = w.parts[0].Tags.Slice(0, 1)
	stream, err := r.reducer.open(arguments, r.resume)
	if err != nil {
		finish()
		return err
	}
	r.reduced, r.resume = core.OnClose(stream, finish), nil
	return nil
}

func (r *groupingRun) close() {
	if r.reduced != nil {
		r.reduced.Close()
	}
	r.reducer.close()
	r.input.Close()
	for _, w := range r.open {
		core.ReleaseAll(w.parts)
	}
	r.held.Clear()
}
