package batch

import (
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ragged"
	"headrace/core/traits"
)

// Buckets makes padded batches of elements of a like length, and empties every bucket after each
// Window inputs. It passes a failed element on as soon as it comes. Its position is a checkpoint
// where the buckets were last all empty, with the count of that window's inputs before it.
type Buckets struct {
	Column        ragged.ColumnRef `json:"column"`
	Boundaries    []int64          `json:"bucket_boundaries" plan:"required"`
	Sizes         []int            `json:"bucket_batch_sizes" plan:"required"`
	DropRemainder bool             `json:"drop_remainder"`
	Window        int64            `json:"window"`
	ragged.PadOptions
}

func (b *Buckets) check() error {
	for i := 1; i < len(b.Boundaries); i++ {
		if b.Boundaries[i] <= b.Boundaries[i-1] {
			return fmt.Errorf("bucket_boundaries has %d after %d; each must be larger than the one before", b.Boundaries[i], b.Boundaries[i-1])
		}
	}
	switch {
	case len(b.Sizes) != len(b.Boundaries)+1:
		return fmt.Errorf("%d bucket_boundaries make %d buckets, but there are %d bucket_batch_sizes",
			len(b.Boundaries), len(b.Boundaries)+1, len(b.Sizes))
	case slices.Min(b.Sizes) < 1 || slices.Max(b.Sizes) > math.MaxInt32:
		return fmt.Errorf("bucket_batch_sizes is %v; each must be from 1 to 2^31 - 1", b.Sizes)
	case b.Window < 1:
		return fmt.Errorf("window is %d; it must be 1 or more", b.Window)
	case b.DropRemainder && b.Window < int64(slices.Max(b.Sizes)):
		return fmt.Errorf("a window of %d can never fill a batch of %d, so drop_remainder would drop that whole "+
			"bucket. Use a larger window", b.Window, slices.Max(b.Sizes))
	}
	return nil
}

// Traits implements core.Op.
func (b *Buckets) Traits() traits.Set {
	return traits.Set{Flow: traits.Regroup, Split: traits.SplitBefore, Window: b.Window}
}

// Describe implements core.Op.
func (b *Buckets) Describe(n *core.Node) error {
	if err := b.check(); err != nil {
		return err
	}
	if n.Element != nil {
		if _, err := b.padding(n).Measurer(n.Element, column.Int64); err != nil {
			return err
		}
	}
	if err := describeRegrouped(n, b.padding(n)); err != nil {
		return err
	}
	n.Identify("%s, %v, %v, drop_remainder=%t, window=%d", b.Column, b.Boundaries, b.Sizes, b.DropRemainder, b.Window)
	return nil
}

func (b *Buckets) padding(n *core.Node) ragged.Padding {
	return ragged.Padding{PadOptions: b.PadOptions, Measured: &b.Column, LateType: n.Element == nil, ForModel: n.MadeLabels}
}

// describeRegrouped turns n's properties into those of padded batches whose sizes vary.
func describeRegrouped(n *core.Node, padding ragged.Padding) error {
	if err := describePadding(n, padding); err != nil {
		return err
	}
	if n.Depth = 1; n.Element != nil {
		n.Element = column.StackedType(n.Element)
	}
	if n.Length > 0 {
		n.Length = core.UnknownLength
	}
	return nil
}

// Open implements core.Op.
func (b *Buckets) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return b.open(s, at, b.padding(s.Node))
}

func (b *Buckets) open(s *core.Scope, at *core.Position, padding ragged.Padding) (_ core.Stream, err error) {
	ruler := func(t *column.Type) (*ragged.Measurer, error) { return padding.Measurer(t, column.Int64) }
	run := &bucketRun{Buckets: b, rulerFor: perType(s, ruler), buckets: make([]paddedGroup, len(b.Sizes))}
	if run.paddingRun, err = newPaddingRun(s, at, padding); err != nil || run.within >= b.Window {
		return nil, core.ErrPosition
	}
	run.seen, run.advance, run.inOrder = run.within, run.fillBuckets, len(b.Sizes) == 1
	s.BatchRows = 0
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	run.input = run.screen(input, at, run.lengths)
	return s.Start(s.NativeWork(run.feed, run.close)), nil
}
