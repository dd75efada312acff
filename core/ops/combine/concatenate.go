package combine

import (
	"errors"
	"io"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Concatenate yields all of each input in turn. Its position is the number of the input, and that
// input's position.
type Concatenate struct{}

// Traits implements core.Op.
func (*Concatenate) Traits() traits.Set {
	return traits.Set{Flow: traits.Concatenate, Index: traits.WrapsFetch, Ranks: traits.PositionsAlike, Split: traits.SplitBefore}
}

// Describe implements core.Op.
func (*Concatenate) Describe(n *core.Node) error {
	if ops.AnyLength(n.Inputs[:len(n.Inputs)-1], core.Infinite) {
		n.Warn("concatenate() follows a dataset that never ends, so what it adds is never reached. " +
			"Move repeat() after it, or mix the two with sample_from_datasets().")
	}
	n.Length = ops.TotalLength(n.Inputs)
	n.Indexed = n.Indexed && n.Length >= 0
	n.Identify("steps %v", n.Wiring())
	return describeMerge(n)
}

// Index implements core.Indexer.
func (*Concatenate) Index(s *core.Scope) core.Index {
	tables, joint := joinIndices(s)
	starts := []int64{0}
	for i, input := range s.Node.Inputs {
		starts = append(starts, starts[i]+input.Length)
	}
	adapt := adapters(s)
	fetch := func(input int, rows []int64, emit core.Emit) {
		// With types that the plan knows, an adapter can only fail single elements.
		tables[input].Fetch(rows, func(c *core.Chunk) { _ = adapt(input)(c, emit) })
	}
	joint.Fetch = func(places []int64, emit core.Emit) {
		rows, owners := make([][]int64, len(tables)), make([]int, len(places))
		for i, place := range places {
			after, _ := slices.BinarySearch(starts, place+1)
			owners[i], rows[after-1] = after-1, append(rows[after-1], place-starts[after-1])
		}
		var chunks []*core.Chunk
		fetched := make([][]column.Pick, len(tables))
		for input, own := range rows {
			if len(own) == 0 {
				continue
			} else if len(own) == len(places) {
				fetch(input, own, emit)
				return
			}
			fetch(input, own, func(c *core.Chunk) {
				for row := range c.Len() {
					fetched[input] = append(fetched[input], column.PickOf(len(chunks), row))
				}
				chunks = append(chunks, c)
			})
		}
		picks := make([]column.Pick, len(places))
		for i, input := range owners {
			picks[i], fetched[input] = fetched[input][0], fetched[input][1:]
		}
		core.Gather(s.Memory, chunks, picks, nil, emit)
		core.ReleaseAll(chunks)
	}
	return joint
}

// Open implements core.Op.
func (c *Concatenate) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, c.Index(s), at)
	}
	stream := &concatenateStream{scope: s, adapt: adapters(s), resume: at.Input(0)}
	if at.Read(&stream.number) != nil || stream.number >= int64(len(s.Node.Inputs)) {
		return nil, core.ErrPosition
	}
	return stream, nil
}

type concatenateStream struct {
	scope  *core.Scope
	adapt  func(input int) adapter
	number int64
	resume *core.Position
	input  core.Stream
}

func (c *concatenateStream) Next() (*core.Chunk, error) {
	for inputs := c.scope.Node.Inputs; c.number < int64(len(inputs)); c.number++ {
		if c.input == nil {
			input, err := c.scope.Open(inputs[c.number], c.resume)
			if err != nil {
				return nil, err
			}
			c.input, c.resume = core.Each(input, c.adapt(int(c.number))), nil
		}
		chunk, err := c.input.Next()
		if err == nil {
			chunk.Mark = ops.WithCounts(chunk.Mark, c.number)
		}
		if !errors.Is(err, io.EOF) {
			return chunk, err
		}
		c.Close()
		c.input = nil
	}
	return nil, io.EOF
}

func (c *concatenateStream) Close() {
	if c.input != nil {
		c.input.Close()
	}
}
