package transform

import (
	"errors"
	"fmt"
	"io"
	"math"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/traits"
)

// Repeat runs its input Count times, or for ever if that is nil or -1. Each pass draws afresh.
// Its position is the pass, and its input's.
type Repeat struct {
	Count *int64 `json:"count"`
}

func (r *Repeat) count() int64 {
	if r.Count == nil {
		return -1
	}
	return *r.Count
}

// Traits implements core.Op.
func (*Repeat) Traits() traits.Set {
	return traits.Set{Flow: traits.Repeat, Ranks: traits.PositionsAlike, Split: traits.SplitBefore, IgnoresValues: true, KeepsBatches: true}
}

// Describe implements core.Op.
func (r *Repeat) Describe(n *core.Node) error {
	switch count := r.count(); {
	case count < -1:
		return fmt.Errorf("count is %d; it must be 0 or more, or None to repeat for ever", count)
	case count == 0 || n.Length == 0:
		n.Length = 0
	case count == -1:
		n.Length = core.Infinite
	case n.Length > math.MaxInt64/count:
		n.Length = core.UnknownLength
	case n.Length > 0:
		n.Length *= count
	}
	n.Identify("%d", r.count())
	return nil
}

// Open implements core.Op.
func (r *Repeat) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	stream := &repeatStream{scope: s, count: r.count(), resume: at.Input(0)}
	counts, err := at.ReadWithHandovers(1+len(s.Node.Handovers), &stream.pass)
	if err == nil {
		stream.choice, err = newInputChoice(s.Node, counts)
	}
	return stream, err
}

type repeatStream struct {
	scope       *core.Scope
	count, pass int64
	resume      *core.Position
	choice      inputChoice
	input       core.Stream
	empty       bool // This pass has been seen from its beginning, and has given nothing.
}

func (r *repeatStream) Next() (*core.Chunk, error) {
	for r.pass < ops.AllIfNegative(r.count) {
		if r.input == nil {
			pass := *r.scope
			pass.Pass = random.Hash(pass.Pass, uint64(r.pass))
			input, err := pass.Open(r.choice.input(), r.resume)
			if err != nil {
				return nil, err
			}
			r.input, r.empty, r.resume = input, r.resume == nil, nil
		}
		c, err := r.input.Next()
		if err == nil {
			r.empty = false
			c.Mark = r.choice.mark(c, r.pass)
			c.Retag(r.scope.Memory, func(t core.Tag) core.Tag { return t.Derived(uint64(r.pass)) })
		}
		if errors.Is(err, io.EOF) && r.empty && r.count < 0 {
			return nil, r.endOfEndless()
		}
		// Without a random step, one empty pass means that all are.
		if !errors.Is(err, io.EOF) || r.empty && !r.scope.Node.Random {
			return c, err
		}
		r.Close()
		r.input = nil
		r.pass++
		r.choice.nextPass()
	}
	return nil, io.EOF
}

// endOfEndless returns what follows an empty pass. Ranks do not agree on a last step after an endless
// repeat, so one that ended here in silence would leave the others waiting for it.
func (r *repeatStream) endOfEndless() error {
	share, plan := &r.scope.Node.Inputs[0].Ranks, &r.scope.Ranks
	// The plan of one of on_ray's actors has no ranks, and the other actors may have elements.
	if !share.MustAgree() || !plan.Several || plan.Mixed {
		return io.EOF
	}
	return core.Errorf(core.DataError, "repeat: %s has left nothing of this rank's share, so it cannot keep in step with the "+
		"other ranks. Shuffle before split_by_rank(), or split after that step.", share.Unequal)
}

func (r *repeatStream) Close() {
	if r.input != nil {
		r.input.Close()
	}
}
