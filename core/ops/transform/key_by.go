package transform

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/traits"
)

// KeyBy yields (key, element), where a function gives the key. Unlike a map, it does not take the element back
// from the function, so that keeps its type. The pair is a plain element. Its position is its input's.
type KeyBy struct {
	Function *hostfn.Function `json:"function"`
}

// Traits implements core.Op.
func (k *KeyBy) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Ranks: traits.InLockstep, Split: traits.SplitAnywhere, Code: k.Function.Code(traits.Values)}
}

// Describe implements core.Op.
func (k *KeyBy) Describe(n *core.Node) error {
	n.Element, n.Depth = nil, 0
	return k.Function.Describe(n)
}

// Open implements core.Op.
func (k *KeyBy) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := ops.OpenAhead(s, at)
	if err != nil {
		return nil, err
	}
	pool := hostfn.NewWorkerPool(s, k.Function, nil, false)
	pairs := pool.Apply(input, s.Ahead, true, func(elements *core.Chunk, keys column.Column, emit core.Emit) error {
		c := ops.Unbatched(s, elements.Retain(), s.Node.Inputs[0].Element)
		if c.Fault != nil {
			keys.Release()
		} else {
			c.Data = ops.TupleOf(keys, c.Data)
		}
		emit(c)
		return nil
	})
	keyType := s.ResultType()
	return core.Each(pairs, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault != nil {
			emit(c)
			return nil
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			keys, own := &part.Data.Children[0], widestKey(part.Data.Children[0].Type)
			converted, err := column.Convert(s.Memory, keys, keyType.Fix(own, func(saved *column.Type) bool { return saved == own }))
			if err == nil {
				emit(part.With(ops.TupleOf(converted, part.Data.Children[1].Retain())))
			}
			return err
		})
	}), nil
}

// widestKey lets a function return integers of several widths.
func widestKey(t *column.Type) *column.Type {
	if t.Kind.Integer() && t.Kind != column.Uint64 {
		return column.Scalar(column.Int64)
	}
	return ops.WithUnknownDims(t)
}
