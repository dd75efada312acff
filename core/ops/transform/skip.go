package transform

import (
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Skip leaves out the first N elements, or all if N is -1. Its position is its input's: any
// position but the beginning lies beyond what is skipped.
type Skip struct {
	N int64 `json:"n" plan:"required"`
}

// Traits implements core.Op.
func (*Skip) Traits() traits.Set {
	return traits.Set{
		Flow: traits.Subset, Index: traits.Renumbers, Ranks: traits.CountsAlike,
		Split: traits.SplitAlong, IgnoresValues: true, KeepsBatches: true,
	}
}

// Describe implements core.Op.
func (k *Skip) Describe(n *core.Node) error {
	n.Identify("%d", k.N)
	skipped, err := describeCut(n, k.N, false)
	if n.Length >= 0 || k.N == -1 {
		n.Length = max(max(n.Length, 0)-skipped, 0)
	}
	return err
}

// Kept implements rewrite.Arranger.
func (k *Skip) Kept(length int64) int64 { return max(length-ops.AllIfNegative(k.N), 0) }

// Index implements core.Indexer.
func (k *Skip) Index(s *core.Scope) core.Index {
	return s.InputIndex().Then(s.Node.Length, func(places []int64) {
		for i := range places {
			places[i] += k.N
		}
	})
}

// Open implements core.Op.
func (k *Skip) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, k.Index(s), at)
	} else if rewrite.ShuffledCache(s.Node) != nil {
		return rewrite.OpenShuffledCache(s, at)
	}
	if k.N == -1 {
		return core.StreamOf(), nil
	}
	if stream, err := rewrite.OpenShuffledFiles(s, s.Node.Inputs[0], at, k.readKept); stream != nil || err != nil {
		return stream, err
	}
	input, err := s.OpenInput(at)
	if err != nil || at != nil {
		return input, err
	}
	return ops.Skipping(input, k.N), nil
}

// readKept is a rewrite.IndexReader.
func (k *Skip) readKept(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error) {
	if at == nil {
		at = &core.Position{Counts: []int64{min(k.N, index.Len)}}
	}
	return ops.ReadByIndex(s, index, at)
}
