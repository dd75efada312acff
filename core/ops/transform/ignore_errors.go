package transform

import (
	"fmt"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// IgnoreErrors leaves out failed elements, up to Most of them, or all if that is -1.
// Its position is the count left out so far, and its input's.
type IgnoreErrors struct {
	Most *int64 `json:"max_errors"`
}

func (g *IgnoreErrors) most() int64 {
	if g.Most == nil {
		return 100
	}
	return *g.Most
}

// Traits implements core.Op.
func (*IgnoreErrors) Traits() traits.Set {
	return traits.Set{Flow: traits.Subset, Split: traits.SplitBefore, IgnoresValues: true}
}

// Describe implements core.Op.
func (g *IgnoreErrors) Describe(n *core.Node) error {
	if g.most() < -1 {
		return fmt.Errorf("max_errors is %d; it must be 0 or more, or None for no limit", g.most())
	}
	if n.Length > 0 {
		n.Length = core.UnknownLength
	}
	return nil
}

// Open implements core.Op.
func (g *IgnoreErrors) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var skipped int64
	if err := at.Read(&skipped); err != nil {
		return nil, err
	}
	s.IgnoringErrors = true
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	return core.Each(input, func(c *core.Chunk, emit core.Emit) error {
		switch {
		case c.Fault == nil:
			c.Mark = ops.WithCounts(c.Mark, skipped)
			emit(c)
		case !c.Fault.OfElement():
			return c.Fault
		case skipped >= ops.AllIfNegative(g.most()):
			return core.Errorf(core.DataError, "more than %d elements have failed, the most that ignore_errors() "+
				"allows. Mend the data, or raise max_errors. The last: %s", g.most(), c.Fault.Message)
		default:
			skipped++
			s.Notices.Skip(c.Fault)
		}
		return nil
	}), nil
}
