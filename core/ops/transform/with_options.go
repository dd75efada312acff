package transform

import (
	"fmt"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// WithOptions sets options for the whole pipeline; a later one wins. Its position is its input's.
type WithOptions struct{ core.Options }

// Traits implements core.Op.
func (*WithOptions) Traits() traits.Set {
	return traits.Set{
		Flow: traits.PassThrough, Index: traits.Renumbers, Ranks: traits.InLockstep, Split: traits.SplitAnywhere,
		IgnoresValues: true, KeepsBatches: true, OptionsOnly: true,
	}
}

// Describe implements core.Op.
func (o *WithOptions) Describe(n *core.Node) error {
	if o.Threads != nil && (*o.Threads < 1 || *o.Threads > ops.MostCalls) {
		return fmt.Errorf("threads is %d; it must be from 1 to %d", *o.Threads, ops.MostCalls)
	}
	if o.MemoryLimit != nil && *o.MemoryLimit < 1 {
		return fmt.Errorf(`memory_limit is %d; it must be a number of bytes, or a size such as "2GiB"`, *o.MemoryLimit)
	}
	n.Options = o.Over(n.Options)
	return nil
}

// Index implements core.Indexer.
func (*WithOptions) Index(s *core.Scope) core.Index { return s.InputIndex() }

// Open implements core.Op.
func (*WithOptions) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return s.OpenInput(at)
}
