package transform

import (
	"errors"
	"fmt"
	"path/filepath"

	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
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
	return checkLocalCopy(&n.Options)
}

// checkLocalCopy also makes the folder absolute, so that it stays the same if the process moves.
func checkLocalCopy(o *core.Options) error {
	switch {
	case o.LocalCopy == nil && o.LocalCopyLimit == nil:
		return nil
	case o.LocalCopy == nil:
		return errors.New("local_copy_limit is given without local_copy. Name a folder on a local disk too")
	case *o.LocalCopy == "" || objectstore.IsURL(*o.LocalCopy):
		return fmt.Errorf("local_copy is %q; it must be a folder on a local disk", objectstore.Public(*o.LocalCopy))
	case o.LocalCopyLimit == nil:
		return errors.New(`local_copy is given without local_copy_limit. Say how much of the disk it may take, in bytes or as a size such as "200GiB"`)
	case *o.LocalCopyLimit < 1:
		return fmt.Errorf(`local_copy_limit is %d; it must be a number of bytes, or a size such as "200GiB"`, *o.LocalCopyLimit)
	}
	folder, err := localfs.Resolve(*o.LocalCopy)
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	o.LocalCopy = &folder
	return err
}

// Index implements core.Indexer.
func (*WithOptions) Index(s *core.Scope) core.Index { return s.InputIndex() }

// Open implements core.Op.
func (*WithOptions) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return s.OpenInput(at)
}
