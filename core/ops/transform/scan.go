package transform

import (
	"cmp"
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// Scan maps each element by a function that carries a state from one to the next. The function gets
// (state, element, save) and returns (state, output). A state is bytes of the function's own, and is empty at first.
//
// Its position is a checkpoint: its input's and the state, after the last element whose state was returned and
// was small. Its count is of the elements since then, which a restore scans again.
type Scan struct {
	Function  *hostfn.Function `json:"function"`
	Signature column.Declared  `json:"output_signature"` // Of the pair that the function returns.

	// KeepsState says that the function keeps the state itself, so that it can be given many elements at once.
	// It then reads the state only in the first call on its thread, and returns it only where save is true.
	KeepsState bool `json:"keeps_state"`
}

const (
	mostSavedBytes = 64 << 10
	saveEvery      = 64 // Examples, for a function that keeps its state.
)

// Traits implements core.Op. It is not OneToOne, since the position of such a step is taken to be its input's.
func (o *Scan) Traits() traits.Set {
	return traits.Set{Code: o.Function.Code(traits.Values), Remembers: true}
}

var errNoPair = errors.New("the function must return a tuple of two: the state as bytes, and the output")

// outputOf returns the second type of a result's pair.
func outputOf(result *column.Type) (*column.Type, error) {
	if result == nil {
		return nil, nil
	} else if !result.Tuple || len(result.Fields) != 2 || result.Fields[0].Type.Kind != column.Bytes {
		return nil, errNoPair
	}
	return result.Fields[1].Type, nil
}

// Describe implements core.Op.
func (o *Scan) Describe(n *core.Node) error {
	output, err := outputOf(o.Signature.Type)
	hostfn.DescribeResult(n, output)
	return cmp.Or(err, o.Function.Describe(n))
}

// Open implements core.Op.
func (o *Scan) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var replayed int64
	if err := at.Read(&replayed); err != nil {
		return nil, err
	}
	input, err := ops.OpenAhead(s, at.Input(0))
	if err != nil {
		return nil, err
	}
	r := &scanRun{Scan: o, scope: s, input: core.NewCursor(input, nil), pool: hostfn.NewWorkerPool(s, o.Function, nil, false)}
	if at != nil {
		r.state = at.Saved
	}
	r.reached = scanPoint{start: core.PointAt(at.Input(0)), saved: r.state}
	output, _ := outputOf(o.Signature.Type)
	return s.ReadAhead(hostfn.Conform(s, ops.Skipping(ops.Produce(r.next, r.close), replayed), output), 0), nil
}

// A scanPoint is a position that has not been built yet.
type scanPoint struct {
	start core.Point
	saved []byte
	since int64
}

func (p scanPoint) position() *core.Position {
	at := core.At(p.start.Position(), p.since)
	at.Saved = p.saved
	return at
}

type scanRun struct {
	*Scan
	scope *core.Scope
	input *core.Cursor
	pool  *hostfn.WorkerPool

	reached  scanPoint
	state    []byte // For the next call.
	handed   bool   // The function has the state, and keeps it.
	examples int    // Since the state was last asked for.
}

func (r *scanRun) next(emit core.Emit) error {
	most := 1
	if r.handed {
		most = r.pool.TaskSize()
	}
	elements, err := r.input.Take(most)
	if err != nil {
		return err
	} else if elements.Fault != nil {
		emit(r.marked(elements, nil))
		return nil
	}
	defer elements.Release()
	arguments := r.arguments(elements)
	if arguments.Fault != nil {
		emit(r.marked(arguments, nil))
		return nil
	}
	var misuse error
	done := 0
	err = r.pool.Call([]*core.Chunk{arguments}, false, func(answered *core.Chunk, reply core.Reply) {
		defer reply.Release()
		part := elements.Slice(done, done+answered.Len())
		defer part.Release()
		done += answered.Len()
		switch _, err := outputOf(reply.Rows.Type); {
		case misuse != nil:
		case reply.Failure != nil:
			emit(r.marked(part.Failed(0, reply.Failure), nil))
		case err != nil || reply.Rows.Len == 0:
			misuse = misused(r.scope, errNoPair)
		default:
			r.handed = r.KeepsState
			emit(r.marked(ops.Rebatch(r.scope, part, reply.Rows.Children[1].Retain()), &reply.Rows.Children[0]))
		}
	})
	return cmp.Or(misuse, err)
}

// arguments returns (state, element, save) for each of some elements.
func (r *scanRun) arguments(elements *core.Chunk) *core.Chunk {
	c := ops.Unbatched(r.scope, elements.Retain(), r.scope.Node.Inputs[0].Element)
	if c.Fault != nil {
		return c
	}
	a, n := r.scope.Memory, c.Len()
	states, saves := make([][]byte, n), column.Make(a, column.Scalar(column.Bool), n)
	if !r.handed {
		states[0] = r.state
	}
	for i, save := 0, mem.View[bool](saves.Data); i < n; i++ {
		r.examples += max(elements.Tags.Len/n, 1)
		if save[i] = !r.KeepsState || r.examples >= saveEvery; save[i] {
			r.examples = 0
		}
	}
	c.Data = ops.TupleOf(column.FromStrings(a, column.Bytes, states), c.Data, saves)
	return c
}

// marked gives outputs, which have the mark of their inputs, the step's own. states is nil for a failed element.
func (r *scanRun) marked(outputs *core.Chunk, states *column.Column) *core.Chunk {
	points := make([]scanPoint, outputs.Len())
	for i := range points {
		r.reached.since++
		if states != nil && (!r.KeepsState || len(states.BytesAt(i)) > 0) {
			if r.state = slices.Clone(states.BytesAt(i)); len(r.state) <= mostSavedBytes {
				r.reached = scanPoint{start: outputs.Mark.After(i), saved: r.state}
			}
		}
		points[i] = r.reached
	}
	outputs.Mark = func(i int) *core.Position { return points[i].position() }
	return outputs
}

func (r *scanRun) close() {
	r.pool.Stop()
	r.input.Close()
}
