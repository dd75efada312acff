package split

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Shard keeps every Shards-th element, starting at Number. Its position is its input's, which at
// any position but the beginning is just after an element that was kept.
type Shard struct {
	Shards int64 `json:"num_shards" plan:"required"`
	Number int64 `json:"index" plan:"required"`
}

// Traits implements core.Op.
func (h *Shard) Traits() traits.Set {
	return traits.Set{
		Flow: traits.Subset, Index: traits.Renumbers, Ranks: traits.CountsAlike,
		Split: traits.SplitAlong, IgnoresValues: true, Shards: h.Shards,
	}
}

// Describe implements core.Op.
func (h *Shard) Describe(n *core.Node) error {
	if h.Shards < 1 {
		return fmt.Errorf("num_shards is %d; it must be 1 or more", h.Shards)
	}
	if h.Number < 0 || h.Number >= h.Shards {
		return fmt.Errorf("index is %d; it must be from 0 to %d", h.Number, h.Shards-1)
	}
	n.Length = h.Kept(n.Length)
	describeSharding(n, h.Number)
	n.Identify("%d, %d", h.Shards, h.Number)
	return nil
}

// Kept implements rewrite.Arranger.
func (h *Shard) Kept(length int64) int64 {
	if length > h.Number {
		return (length-h.Number-1)/h.Shards + 1
	}
	return min(length, 0)
}

// Index implements core.Indexer.
func (h *Shard) Index(s *core.Scope) core.Index {
	return s.InputIndex().Then(s.Node.Length, h.locate)
}

func (h *Shard) locate(places []int64) {
	for i, place := range places {
		places[i] = place*h.Shards + h.Number
	}
}

// Open implements core.Op.
func (h *Shard) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, h.Index(s), at)
	} else if rewrite.ShuffledCache(s.Node) != nil {
		return rewrite.OpenShuffledCache(s, at)
	}
	s.Sharding = true
	if stream, err := rewrite.OpenShuffledFiles(s, s.Node.Inputs[0], at, h.readKept); stream != nil || err != nil {
		return stream, err
	}
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	gap := h.Number
	if at != nil {
		gap = h.Shards - 1
	}
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		defer c.Release()
		var kept []column.Pick
		for ; gap < int64(c.Len()); gap += min(h.Shards, 1<<62) {
			kept = append(kept, column.Pick(gap))
		}
		gap -= int64(c.Len())
		ops.EmitKept(s, c, kept, emit)
		return nil
	}), nil
}

// readKept is a rewrite.IndexReader.
func (h *Shard) readKept(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error) {
	if at != nil {
		at = &core.Position{Counts: []int64{h.Kept(at.Counts[0])}}
	}
	kept, err := ops.ReadByIndex(s, index.Then(h.Kept(index.Len), h.locate), at)
	if err != nil {
		return nil, err
	}
	return core.Each(kept, func(c *core.Chunk, emit core.Emit) error {
		counting := c.Mark
		c.Mark = func(i int) *core.Position {
			return &core.Position{Counts: []int64{(counting(i).Counts[0]-1)*h.Shards + h.Number + 1}}
		}
		emit(c)
		return nil
	}), nil
}
