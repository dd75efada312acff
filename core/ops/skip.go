package ops

import "headrace/core"

// Skip leaves out the first N elements, or all if N is -1. Its position is its input's: any
// position but the beginning lies beyond what is skipped.
type Skip struct {
	N int64 `json:"n" plan:"required"`
}

// Describe implements core.Op.
func (k *Skip) Describe(n *core.Node) error {
	skipped, err := describeCut(n, k.N, false)
	if n.Length >= 0 || k.N == -1 {
		n.Length = max(max(n.Length, 0)-skipped, 0)
	}
	return err
}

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
		return readByIndex(s, k.Index(s), at)
	} else if shuffledCache(s.Node) != nil {
		return readShuffledCache(s, at)
	}
	if k.N == -1 {
		return core.StreamOf(), nil
	}
	input, err := s.OpenInput(at)
	if err != nil || at != nil {
		return input, err
	}
	return skipping(input, k.N), nil
}
