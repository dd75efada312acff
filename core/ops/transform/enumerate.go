package transform

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Enumerate yields (number, element), counting from Start. A failed element uses up its number. A
// batch gets one number, and the pair is a plain element. Its position is the count so far, and its
// input's.
type Enumerate struct {
	Start int64 `json:"start"`
}

func enumeratedType(t *column.Type) *column.Type {
	if t == nil {
		return nil
	}
	return column.StructOf([]column.Field{{Name: "0", Type: column.Scalar(column.Int64)}, {Name: "1", Type: t}}, true)
}

// Traits implements core.Op.
func (*Enumerate) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Index: traits.WrapsFetch, Ranks: traits.InLockstep}
}

// Describe implements core.Op.
func (e *Enumerate) Describe(n *core.Node) error {
	n.Element, n.Depth = enumeratedType(n.Element), 0
	n.Identify("%d", e.Start)
	return nil
}

// number consumes c, whose elements stand at the given places.
func (e *Enumerate) number(s *core.Scope, c *core.Chunk, places []int64) *core.Chunk {
	if c = ops.Unbatched(s, c, s.Node.Inputs[0].Element); c.Fault != nil {
		return c
	}
	numbers := column.Make(s.Memory, column.Scalar(column.Int64), len(places))
	values := mem.View[int64](numbers.Data)
	for i, place := range places {
		values[i] = e.Start + place
	}
	c.Data = column.Column{Type: enumeratedType(c.Data.Type), Len: len(places), Children: []column.Column{numbers, c.Data}}
	return c
}

// Index implements core.Indexer.
func (e *Enumerate) Index(s *core.Scope) core.Index {
	index := s.FlatIndex(0)
	fetch := index.Fetch
	index.RowBytes += 8
	index.Fetch = func(places []int64, emit core.Emit) {
		rest := places
		fetch(places, func(c *core.Chunk) {
			own := rest[:c.Len()]
			rest = rest[c.Len():]
			emit(e.number(s, c, own))
		})
	}
	return index
}

// Open implements core.Op.
func (e *Enumerate) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, e.Index(s), at)
	}
	var done int64
	if err := at.Read(&done); err != nil {
		return nil, err
	}
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		places := ops.Consecutive(done, c.Len())
		c.Mark = ops.WithRunningCount(c.Mark, done)
		done += int64(len(places))
		emit(e.number(s, c, places))
		return nil
	}), nil
}
