package transform

import (
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Prefetch runs its input ahead of its consumer by Size elements. Its position is its input's.
type Prefetch struct {
	Size *int `json:"buffer_size"`
}

// Traits implements core.Op.
func (*Prefetch) Traits() traits.Set {
	return traits.Set{
		Flow: traits.PassThrough, Index: traits.Renumbers, Ranks: traits.InLockstep,
		Split: traits.SplitAnywhere, IgnoresValues: true, KeepsBatches: true,
	}
}

// Describe implements core.Op.
func (p *Prefetch) Describe(*core.Node) error {
	if p.Size != nil && *p.Size == 0 {
		return nil
	}
	return ops.CheckTunable("buffer_size", p.Size)
}

// Index implements core.Indexer. Being an indexer keeps prefetch from changing how the steps after
// it work, and so from changing their positions.
func (*Prefetch) Index(s *core.Scope) core.Index { return s.InputIndex() }

// Open implements core.Op.
func (p *Prefetch) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := s.OpenInput(at)
	switch {
	case err != nil || p.Size != nil && *p.Size == 0:
		return input, err
	case p.Size == nil || *p.Size == ops.Autotune:
		return s.Start(core.PrefetchWork(input, 0)), nil
	}
	return s.Start(core.PrefetchWork(input, *p.Size)), nil
}
