package batch

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
	"headrace/core/tune"
)

// SlidingWindow yields windows of Size elements that lie Stride apart, and begins one at every Shift-th element. Each
// value gains a leading dimension, and a window is a plain element. Only whole windows are given, and none reaches
// over a change in the columns By.
//
// By index, a failed element fails each window that holds it. In a stream it may stand for a whole file, so it is
// passed on once, and the windows begin afresh after it. The position is then its input's before the latest
// window and a 1, or else after a failed element and a 0.
type SlidingWindow struct {
	Size   int64          `json:"size" plan:"required"`
	Shift  int64          `json:"shift"`
	Stride int64          `json:"stride"`
	By     ops.KeyColumns `json:"by"`

	// Runs is what RunLengths gives for the input. With By, the step is read by index only if it has them.
	Runs ops.Array[float64] `json:"runs"`

	// The first row and the first window of each run, and then the ends.
	firstRows, firstWindows []int64
}

// Traits implements core.Op.
func (w *SlidingWindow) Traits() traits.Set {
	if w.By != nil {
		return traits.Set{Index: traits.WrapsFetch, Remembers: true}
	}
	return traits.Set{Index: traits.WrapsFetch, Ranks: traits.CountsAlike, Remembers: true}
}

// span returns how many elements lie from a window's first to its last.
func (w *SlidingWindow) span() int64 { return (w.Size-1)*w.Stride + 1 }

// windowsIn returns how many windows a run of elements has.
func (w *SlidingWindow) windowsIn(run int64) int64 {
	if run < w.span() {
		return 0
	}
	return (run-w.span())/w.Shift + 1
}

// Describe implements core.Op.
func (w *SlidingWindow) Describe(n *core.Node) error {
	for i, count := range []int64{w.Size, w.Shift, w.Stride} {
		if count < 1 || count > math.MaxInt32 {
			return fmt.Errorf("%s is %d; it must be from 1 to 2^31 - 1", []string{"size", "shift", "stride"}[i], count)
		}
	}
	if err := w.By.Check(n.Element); err != nil {
		return err
	}
	switch {
	case w.Runs != nil:
		if err := w.placeRuns(n.Inputs[0]); err != nil {
			return err
		}
		n.Length = w.firstWindows[len(w.Runs)]
	case w.By != nil && n.Length != 0:
		n.Indexed, n.Length = false, core.UnknownLength
	case n.Length >= 0:
		w.firstRows, w.firstWindows = []int64{0, n.Length}, []int64{0, w.windowsIn(n.Length)}
		n.Length = w.firstWindows[1]
	}
	warnOfDisorder(n)
	if n.Depth = 0; n.Element != nil {
		n.Element = w.typeOf(n.Element)
	}
	n.Identify("%d, shift=%d, stride=%d, by=%s, runs=%s", w.Size, w.Shift, w.Stride, w.By, w.Runs)
	return nil
}

// warnOfDisorder warns where the elements that come in a row were not neighbours in the data.
func warnOfDisorder(n *core.Node) {
	const effect = "so a window's elements are not neighbours in the data"
	keepOrder := []traits.Flow{traits.PassThrough, traits.OneToOne, traits.Subset, traits.Prefix, traits.Repeat, traits.Replay}
	for step := n.Inputs[0]; ; step = step.Inputs[0] {
		reader, isReader := step.Op.(ops.FileInterleaver)
		takesOneRun := step.Traits.ByRank && !step.Indexed && rewrite.ReaderBefore(step) != nil
		switch {
		case isReader && reader.InterleavesFiles():
			n.Warn("%s follows %s, which takes from several files in turn, %s. Pass it cycle_length=1.", n.Name, step.Name, effect)
			return
		case step.Traits.Flow == traits.Reorder, step.Traits.Shards > 1 && !takesOneRun:
			n.Warn("%s follows %s, %s. Move %[2]s after it.", n.Name, step.Name, effect)
			return
		case !slices.Contains(keepOrder, step.Traits.Flow):
			return
		}
	}
}

var errOtherRuns = errors.New(`its "runs" are not those of its input, whose data may have changed. Call sliding_window() on it again`)

func (w *SlidingWindow) placeRuns(input *core.Node) error {
	w.firstRows, w.firstWindows = make([]int64, len(w.Runs)+1), make([]int64, len(w.Runs)+1)
	for i, run := range w.Runs {
		if run < 1 || run != math.Floor(run) || run > float64(input.Length-w.firstRows[i]) {
			return errOtherRuns
		}
		w.firstRows[i+1], w.firstWindows[i+1] = w.firstRows[i]+int64(run), w.firstWindows[i]+w.windowsIn(int64(run))
	}
	if w.By == nil || !hasFixedRows(input) || w.firstRows[len(w.Runs)] != input.Length {
		return errOtherRuns
	}
	return nil
}

func (w *SlidingWindow) typeOf(element *column.Type) *column.Type {
	return element.MapLeaves(func(t *column.Type) *column.Type { return column.TensorOf(t, int(w.Size)) })
}

// Open implements core.Op.
func (w *SlidingWindow) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, w.Index(s), at)
	}
	return w.stream(s, at)
}

func (w *SlidingWindow) errTooLarge(s *core.Scope) *core.Error {
	return core.Errorf(core.MemoryError, "%s: a window over %d elements passes the memory limit of %s. Use a smaller size or "+
		"stride, or raise memory_limit.", s.Node.Name, w.span(), tune.FormatBytes(s.MemoryLimit))
}

// emitWindows consumes rows, and emits each Size of them as a window. firsts has the tag of each one's first row.
func (w *SlidingWindow) emitWindows(s *core.Scope, rows column.Column, firsts []core.Tag, mark core.Mark, emit core.Emit) error {
	// A buffer is handed over without a copy only if the consumer has the last reference to it.
	var made []*core.Chunk
	keep := func(c *core.Chunk) { made = append(made, c) }
	defer func() {
		rows.Release()
		ops.EmitAll(made, emit)
	}()
	windows := &core.Chunk{Data: column.Column{Type: column.StructOf(nil, true), Len: len(firsts)}, Mark: mark}
	var tags []core.Tag
	windows.Tags, tags = core.MakeTags(s.Memory, len(firsts))
	for i, first := range firsts {
		tags[i] = first.Derived(0)
	}
	return ops.Isolate(s, windows, keep, func(part *core.Chunk, first int) error {
		own := rows.Slice(first*int(w.Size), (first+part.Len())*int(w.Size))
		defer own.Release()
		stacked, err := w.stack(s.Memory, &own)
		if err == nil {
			keep(part.With(stacked))
		}
		return err
	})
}

// stack makes each Size rows one, and copies no values.
func (w *SlidingWindow) stack(a *mem.Account, rows *column.Column) (column.Column, error) {
	size := int(w.Size)
	out := column.Column{Type: w.typeOf(rows.Type), Len: rows.Len / size}
	if kind := rows.Type.Kind; (kind == column.Struct || kind == column.Tensor) && rows.Nulls() > 0 {
		null := slices.Index(rows.Valid.Bytes, 0)
		return column.Column{}, &column.RowError{Row: null / size, Reason: "has a null in the place of a tensor or a dict, which a window cannot hold"}
	}
	switch {
	case rows.Type.Kind == column.Struct:
		for f := range rows.Children {
			field, err := w.stack(a, &rows.Children[f])
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Field = "[" + rows.Type.FieldLabel(f) + "]" + bad.Field
				out.Release()
				return column.Column{}, bad
			}
			out.Children = append(out.Children, field)
		}
	case rows.Type.VariableShape():
		dims, err := w.shapesOf(rows)
		if err != nil {
			return column.Column{}, err
		}
		out = column.Shaped(a, out.Type, rows.Values(), dims)
	case rows.Type.Kind == column.Tensor:
		out.Children = []column.Column{rows.Values()}
	default:
		out.Children = []column.Column{rows.Retain()}
	}
	return out, nil
}

// shapesOf returns the dimensions of each window, for tensors whose shapes may vary.
func (w *SlidingWindow) shapesOf(tensors *column.Column) (dims []int32, _ error) {
	all, rank, size := mem.View[int32](tensors.Dims), len(tensors.Type.Shape), int(w.Size)
	for row := range tensors.Len {
		first, own := all[row/size*size*rank:][:rank], all[row*rank:][:rank]
		if row%size == 0 {
			dims = append(append(dims, int32(size)), own...)
		} else if !slices.Equal(first, own) {
			return nil, &column.RowError{Row: row / size, Reason: fmt.Sprintf("has both the shapes %s and %s within one window. "+
				"Give the elements one shape first, as resize() or pad_to() does", column.FormatShape(first), column.FormatShape(own))}
		}
	}
	return dims, nil
}

// ofOneType returns a step that makes each batch one plain element, and gives all chunks the type of the first.
// Only their masks can differ.
func ofOneType(s *core.Scope) func(*core.Chunk, core.Emit) error {
	var common *column.Type
	return func(c *core.Chunk, emit core.Emit) error {
		if c = ops.Unbatched(s, c, s.Node.Inputs[0].Element); c.Fault == nil && common == nil {
			common = c.Data.Type
		}
		if c.Fault != nil || c.Data.Type == common {
			emit(c)
			return nil
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			converted, err := column.Convert(s.Memory, &part.Data, common)
			if err == nil {
				emit(part.With(converted))
			}
			return err
		})
	}
}
