package remote

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// OnRay has its input run in Workers other processes, each on a Share, and takes one element from each
// in turn. The engine knows nothing of Ray: the host's function carries a request to a process, which
// runs it as a Send, and carries messages back.
//
// Its position is an interleaver's. That of each share is the count of elements to pass over, and the
// position of the share's own steps from which to count them.
type OnRay struct {
	Function    *hostfn.Function `json:"function"`
	Workers     int              `json:"workers" plan:"required"`
	MaxRestarts int              `json:"max_restarts"`
	Build       rewrite.Builder  `json:"-"`
}

// Traits implements core.Op.
func (*OnRay) Traits() traits.Set {
	return traits.Set{Flow: traits.Remote, Ranks: traits.CountsAlike, Code: traits.Code{Function: traits.Service}}
}

// Describe implements core.Op.
func (o *OnRay) Describe(n *core.Node) error {
	switch {
	case o.Function == nil:
		return errors.New(`"function" is missing; only Python can start Ray's actors`)
	case o.Workers < 1 || o.Workers > ops.MostCalls:
		return fmt.Errorf("workers is %d; it must be from 1 to %d", o.Workers, ops.MostCalls)
	case o.MaxRestarts < 0:
		return fmt.Errorf("max_restarts is %d; it must be 0 or more", o.MaxRestarts)
	}
	n.CallsHost = true
	n.Identify("%d", o.Workers)

	// Each share ends with a batch of its own, so a length is not always the input's.
	var shares []*core.Node
	for index := 0; index == 0 || index < o.Workers && shares[0].Length >= 0; index++ {
		share, warning, err := rewrite.ShareOf(n.Inputs[0], index, o.Workers, o.Build)
		if err != nil {
			return err
		}
		defer share.Release()
		if shares = append(shares, share); index == 0 && warning != "" {
			n.Warn("%s", warning)
		}
	}
	n.Length = ops.TotalLength(shares)
	return nil
}

// Open implements core.Op.
func (o *OnRay) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	ops.AddSourceLocations(s)
	s.Stage.Widen(o.Workers)
	config, indices := s.InputConfig(), core.Index{Table: ops.Numbers(s, 0, 1), Len: int64(o.Workers)}
	s.BatchRows = 0
	spec := ops.InterleaveSpec{Cycle: o.Workers, Block: 1, Ahead: -1}
	if s.Ahead {
		spec.Ahead = 0
	}
	spec.Input = func(at *core.Position) (core.Stream, error) { return ops.ReadByIndex(s, indices, at) }
	spec.Substream = func(element *core.Chunk, at *core.Position) (core.Stream, error) {
		defer element.Release()
		return s.Branch(func(s *core.Scope) (core.Stream, error) {
			r := &receiver{OnRay: o, scope: s, stats: s.NewStatsImporter(config, o.Workers), from: at.Input(0)}
			r.index = mem.View[int64](element.Data.Data)[0]
			if err := at.Read(&r.skip); err != nil {
				return nil, err
			}
			return s.ReadAhead(ops.Produce(r.receive, r.close), 0), nil
		})
	}
	interleaved, err := ops.OpenInterleaver(s, spec, at)
	if err != nil || s.Node.Element != nil {
		return interleaved, err
	}
	return unifyTypes(s, interleaved), nil
}

// unifyTypes converts elements to the type of the first, since a function's first result in each
// process fixes a type for that process alone.
func unifyTypes(s *core.Scope, elements core.Stream) core.Stream {
	resultType := s.ResultType()
	var want, agreed *column.Type
	return core.Each(elements, func(c *core.Chunk, emit core.Emit) error {
		if c.Fault != nil || c.Depth != s.Node.Depth || c.Data.Type == agreed {
			emit(c)
			return nil
		}
		own := ops.WithUnknownDims(c.Data.Type)
		if want == nil {
			want = resultType.Fix(own, func(t *column.Type) bool { return column.Widen(t, own) != nil })
		}
		if own == want {
			agreed = c.Data.Type
			emit(c)
			return nil
		}
		return ops.Isolate(s, c, emit, func(part *core.Chunk, _ int) error {
			if err := ops.CheckRates(s, own, want); err != nil {
				return err
			}
			converted, err := column.Convert(s.Memory, &part.Data, want)
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Reason += ", in on_ray. Another actor's first result fixed the type; pass output_signature= to the function's step"
				return bad
			}
			emit(part.With(converted))
			return nil
		})
	})
}
