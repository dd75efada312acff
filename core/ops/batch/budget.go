package batch

import (
	"fmt"
	"math"
	"strings"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ragged"
	"headrace/core/traits"
)

// Budget makes padded batches whose count of elements, times the longest one's padded length, is within a budget.
// It passes a failed element on as soon as it comes. Its position is a checkpoint before the batch being
// filled or, with a SortWindow, at the window's start.
type Budget struct {
	Column     ragged.ColumnRef `json:"column"`
	Budget     float64          `json:"budget" plan:"required"`
	Unit       string           `json:"unit"` // Of Budget: "seconds", or else that of the lengths.
	SortWindow *int64           `json:"sort_window"`
	MaxSize    *int             `json:"max_batch_size"`
	ragged.PadOptions
}

const seconds = "seconds"

// Traits implements core.Op.
func (b *Budget) Traits() traits.Set {
	set := traits.Set{Flow: traits.Regroup, Split: traits.SplitBefore, Window: 1}
	if b.SortWindow != nil {
		set.Window = *b.SortWindow
	}
	return set
}

func (b *Budget) padding(n *core.Node) ragged.Padding {
	return ragged.Padding{PadOptions: b.PadOptions, Measured: &b.Column, LateType: n.Element == nil, ForModel: true}
}

// Describe implements core.Op.
func (b *Budget) Describe(n *core.Node) error {
	switch {
	case b.Budget <= 0:
		return fmt.Errorf("budget is %v; it must be more than 0", b.Budget)
	case b.Unit != "" && b.Unit != seconds:
		return fmt.Errorf(`unit is %q; it must be "seconds", or None to count the column's items`, b.Unit)
	case b.SortWindow != nil && (*b.SortWindow < 1 || *b.SortWindow > math.MaxInt32):
		return fmt.Errorf("sort_window is %d; it must be from 1 to 2^31 - 1, or None to keep the order", *b.SortWindow)
	case b.MaxSize != nil && *b.MaxSize < 1:
		return fmt.Errorf("max_batch_size is %d; it must be 1 or more", *b.MaxSize)
	}
	if n.Element != nil {
		if _, err := b.limitFor(n.Element, b.padding(n)); err != nil {
			return err
		}
	}
	if err := describeRegrouped(n, b.padding(n)); err != nil {
		return err
	}
	budget := strings.TrimSpace(fmt.Sprint(b.Budget, " ", b.Unit))
	n.Identify("%s, %s, sort_window=%s, max_batch_size=%s", b.Column, budget, ops.OrNone(b.SortWindow), ops.OrNone(b.MaxSize))
	return nil
}

// A limit is the budget for elements of one type.
type limit struct {
	*ragged.Measurer
	perUnit float64 // The length that makes one of the budget's units.
}

func (b *Budget) limitFor(t *column.Type, padding ragged.Padding) (l limit, err error) {
	l.perUnit = 1
	if l.Measurer, err = padding.Measurer(t, column.Float64); err == nil && b.Unit == seconds {
		l.perUnit, err = l.PerSecond()
	}
	return l, err
}

// Open implements core.Op.
func (b *Budget) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	padding := b.padding(s.Node)
	run := &budgetRun{Budget: b, limitFor: perType(s, func(t *column.Type) (limit, error) { return b.limitFor(t, padding) })}
	if run.paddingRun, err = newPaddingRun(s, at, padding); err != nil || run.within != 0 {
		return nil, core.ErrPosition
	}
	s.BatchRows = 0
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	run.inOrder = b.SortWindow == nil
	if run.advance = run.fillBatches; b.SortWindow != nil {
		// The next window is read while this one is padded, or all that follows would stall.
		run.advance, input = run.fillWindow, s.ReadAhead(input, int(*b.SortWindow))
	}
	run.input = run.screen(input, at, run.lengths)
	return s.Start(s.NativeWork(run.feed, run.close)), nil
}
