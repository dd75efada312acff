package transform

import (
	"fmt"
	"io"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/state"
	"headrace/core/traits"
)

// Take keeps the first N elements, or all if N is -1. Its position is the count so far, and its input's.
type Take struct {
	N int64 `json:"n" plan:"required"`
}

// describeCut is the part of Describe that take and skip share. It returns how many elements they cover.
func describeCut(n *core.Node, count int64, taking bool) (int64, error) {
	if count < -1 {
		return 0, fmt.Errorf("n is %d; it must be 0 or more, or -1 for all", count)
	}
	if cuts := n.TakeSkip; cuts != nil {
		this, other := &cuts.Taken, &cuts.Skipped
		if !taking {
			this, other = other, this
		}
		if this.Store(true); other.Load() {
			n.Warn("take() and skip() are both applied to one shuffle(), whose order changes every epoch, so the two " +
				"parts will overlap. For a validation split, use random_split(), or split before you shuffle.")
		}
		n.TakeSkip = nil
	}
	return ops.AllIfNegative(count), nil
}

// Traits implements core.Op.
func (t *Take) Traits() traits.Set {
	return traits.Set{
		Flow: traits.Prefix, Size: t.N, Index: traits.Renumbers, Ranks: traits.InLockstep,
		Split: traits.SplitAlong, IgnoresValues: true, KeepsBatches: true,
	}
}

// Describe implements core.Op.
func (t *Take) Describe(n *core.Node) error {
	n.IdentifyAdjustable(state.Length, "", t.N, "")
	most, err := describeCut(n, t.N, true)
	if n.Length >= 0 {
		n.Length = min(n.Length, most)
	} else if t.N == 0 || n.Length == core.Infinite && t.N > 0 {
		n.Length = t.N
	}
	return err
}

// Kept implements rewrite.Arranger.
func (t *Take) Kept(length int64) int64 { return min(length, ops.AllIfNegative(t.N)) }

// Index implements core.Indexer.
func (t *Take) Index(s *core.Scope) core.Index {
	index := s.InputIndex()
	index.Len = s.Node.Length
	return index
}

// Open implements core.Op.
func (t *Take) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	if ops.OpensByIndex(s.Node) {
		return ops.ReadByIndex(s, t.Index(s), at)
	} else if rewrite.ShuffledCache(s.Node) != nil {
		return rewrite.OpenShuffledCache(s, at)
	}
	stream := &takeStream{most: ops.AllIfNegative(t.N)}
	if err = at.Read(&stream.taken); err != nil || stream.taken >= stream.most {
		return core.StreamOf(), err
	}
	stream.Cursor, err = s.ReadInput(at.Input(0))
	return stream, err
}

type takeStream struct {
	*core.Cursor
	taken, most int64
}

func (t *takeStream) Next() (*core.Chunk, error) {
	if t.taken == t.most {
		return nil, io.EOF
	}
	c, err := t.Take(int(t.most - t.taken))
	if err != nil {
		return nil, err
	}
	c.Mark = ops.WithRunningCount(c.Mark, t.taken)
	t.taken += int64(c.Len())
	return c, nil
}
