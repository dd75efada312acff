package batch

import (
	"bytes"
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// RunLengths yields the length of each run of elements that agree in some columns, which is what SlidingWindow needs
// to be read by index. So it yields nothing where that could not be. A failed element ends the pass. Its position
// is its input's.
type RunLengths struct {
	By ops.KeyColumns `json:"by" plan:"required"`
}

// hasFixedRows reports whether each of a dataset's places holds the same row in every epoch and on every rank, and
// can be fetched.
func hasFixedRows(n *core.Node) bool {
	return n.Indexed && !n.CallsHost && !n.Random && !n.Ranks.Split
}

// Traits implements core.Op.
func (*RunLengths) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (r *RunLengths) Describe(n *core.Node) error {
	err := r.By.Check(n.Element)
	if n.Element, n.Depth, n.Length = column.Scalar(column.Int64), 0, 0; hasFixedRows(n.Inputs[0]) {
		n.Length = core.UnknownLength
	}
	n.Identify("by=%s", r.By)
	return err
}

// Open implements core.Op.
func (r *RunLengths) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Length == 0 {
		return core.StreamOf(), nil
	}
	s.BatchRows = 0
	input, err := s.ReadInput(at)
	if err != nil {
		return nil, err
	}
	runs, records := runFinder{by: r.By}, ops.NewTagger(s, "", ops.ElementsOf(s.Node.Name))
	var length int64
	return ops.Produce(func(emit core.Emit) error {
		var lengths []int64
		var ends []core.Point
		var n int
		var begins bool
		for len(lengths) < runsPerChunk && err == nil {
			n, begins, err = runs.next(s, input)
			if length > 0 && (begins || errors.Is(err, io.EOF)) {
				lengths, ends, length = append(lengths, length), append(ends, input.Point()), 0
			}
			if err == nil {
				input.Advance(n)
				length += int64(n)
			}
		}
		if lengths != nil {
			c := &core.Chunk{Data: column.FromValues(s.Memory, column.Int64, lengths), Mark: markOf(ends)}
			emit(records.Label(s, c, make([]int64, len(lengths))))
		}
		return err
	}, input.Close), nil
}

const runsPerChunk = 1 << 12

// markOf returns the mark of elements that end at some points, after the step's own counts if it has any.
func markOf(points []core.Point, counts ...int64) core.Mark {
	mark := core.Mark(func(i int) *core.Position { return points[i].Position() })
	if counts == nil {
		return mark
	}
	return ops.WithCounts(mark, counts...)
}

// A runFinder finds where the values of some columns change.
type runFinder struct {
	by           ops.KeyColumns
	key, scratch []byte // key is nil before the first run.
}

// next waits for an element, and returns how many of those in hand belong to one run. begins says that this is
// another run than the last call's. A failed element is an error.
func (f *runFinder) next(s *core.Scope, input *core.Cursor) (n int, begins bool, err error) {
	head, first, err := input.Peek()
	switch {
	case err != nil:
		return 0, false, err
	case head.Fault != nil:
		return 0, false, head.Fault
	case f.by == nil:
		return head.Len() - first, false, nil
	}
	keys, err := f.by.Of(&head.Data)
	if err != nil {
		return 0, false, core.Errorf(core.PlanError, "%s: %s", s.Node.Name, err)
	}
	f.scratch = keys.Append(f.scratch[:0], first)
	begins = f.key != nil && !bytes.Equal(f.key, f.scratch)
	f.key, f.scratch = f.scratch, f.key
	for n = 1; first+n < head.Len(); n++ {
		if f.scratch = keys.Append(f.scratch[:0], first+n); !bytes.Equal(f.key, f.scratch) {
			break
		}
	}
	return n, begins, nil
}
