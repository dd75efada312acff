package combine

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
	"headrace/core/ops/hostfn"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// Interleave takes elements in turn from the datasets that a function of the host's returns for each element.
type Interleave struct {
	Function      *hostfn.Function `json:"function"`
	Cycle         int              `json:"cycle_length"`
	Block         int              `json:"block_length"`
	ParallelCalls *int             `json:"num_parallel_calls"`
	Signature     column.Declared  `json:"output_signature"`
}

// Traits implements core.Op.
func (v *Interleave) Traits() traits.Set {
	code := v.Function.Code(traits.Datasets)
	code.Parallel, code.Calls = true, ops.OrZero(v.ParallelCalls)
	return traits.Set{Flow: traits.Nested, Size: int64(v.Cycle), Split: traits.SplitBefore, Code: code, Neutral: []string{"num_parallel_calls"}}
}

// Describe implements core.Op.
func (v *Interleave) Describe(n *core.Node) error {
	if err := ops.CheckCycle(v.Cycle); err != nil {
		return err
	}
	if v.Block < 1 {
		return fmt.Errorf("block_length is %d; it must be 1 or more", v.Block)
	}
	if err := ops.CheckTunable("num_parallel_calls", v.ParallelCalls); err != nil {
		return err
	}
	if n.Length != 0 {
		n.Length = core.UnknownLength
	}
	n.Element, n.Depth = v.Signature.Type, 0
	n.RandomSteps++ // The datasets that the function returns take their seed from this step's.
	n.Identify("cycle_length=%d, block_length=%d", v.Cycle, v.Block)
	return v.Function.Describe(n)
}

// Open implements core.Op.
func (v *Interleave) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	o := &innerOpener{scope: s, pool: hostfn.NewOnDemandPool(s, v.Function), seed: s.StepSeed(nil, 0)}
	s.BatchRows = 0
	spec := ops.InterleaveSpec{Cycle: v.Cycle, Block: v.Block, Ahead: -1, Input: s.OpenInput, Substream: o.open}
	if width := hostfn.CallWidth(v.ParallelCalls); width > 1 {
		if spec.Ahead = min(v.Cycle, width); ops.Tuned(v.ParallelCalls) {
			width = min(v.Cycle+spec.Ahead, width)
		} else if !s.Inner {
			s.Stage.SetCalls(spec.Ahead)
		}
		o.limiter = newLimiter(s, width, ops.Tuned(v.ParallelCalls))
	}
	streams := int64(spec.Cycle + max(spec.Ahead, 0))
	if elements := s.Node.Inputs[0].Length; elements > 0 {
		streams = min(streams, elements)
	}
	s.DivideMemory(int(streams))
	interleaved, err := ops.OpenInterleaver(s, spec, at)
	if err != nil {
		o.close()
		return nil, err
	}
	return hostfn.Conform(s, core.OnClose(interleaved, o.close), v.Signature.Type), nil
}

type innerOpener struct {
	scope   *core.Scope
	pool    *hostfn.WorkerPool
	seed    uint64
	limiter *limiter // Limits the inner datasets that are being read. nil if sequential.
}

func (o *innerOpener) close() {
	o.pool.Stop()
	if o.limiter != nil {
		o.limiter.Close()
	}
}

func (o *innerOpener) open(element *core.Chunk, at *core.Position) (core.Stream, error) {
	tag := element.Tag(0)
	return o.scope.Branch(func(s *core.Scope) (core.Stream, error) {
		pending := element
		stream := core.OnClose(core.Lazy(func() (core.Stream, error) {
			pending = nil
			return o.call(s, element, tag, at)
		}), func() {
			if pending != nil {
				pending.Release()
			}
		})
		if o.limiter == nil {
			return stream, nil
		}
		work := core.PrefetchWork(&limitedStream{stream, s.Context, o.limiter}, 0)
		work.GuessBytes = core.UnknownResult
		return s.Start(work), nil
	})
}

// call consumes an element, and opens the dataset that the function returns for it.
func (o *innerOpener) call(s *core.Scope, element *core.Chunk, tag core.Tag, at *core.Position) (core.Stream, error) {
	var reply core.Reply
	argument := element.Data.Type
	hasMasks := argument.Contains((*column.Type).IsMask)
	if err := o.pool.Call([]*core.Chunk{element}, false, func(_ *core.Chunk, r core.Reply) { reply = r }); err != nil {
		return nil, err
	}
	if reply.Failure != nil {
		return ops.FailedSubstream(&core.Chunk{Lead: tag, Fault: reply.Failure}, at), nil
	}
	finish := func() {
		reply.Release()
		s.Host.Forget(reply.Token)
	}
	if reply.Dataset == nil {
		reply.Release()
		return nil, o.pool.Misuse("no dataset")
	}
	if s.Splitting && reply.Dataset.Shuffled {
		finish()
		return nil, core.Errorf(core.PlanError, "random_split: %s", ops.ErrSplitOfShuffled)
	}
	if s.Sharding && !s.Seeded && reply.Dataset.UnseededOrder && reply.Dataset.Options.Seed == nil {
		finish()
		return nil, core.Errorf(core.PlanError, "%s", ops.ShardNeedsSeed)
	}

	recordFiles(s, reply.Dataset)
	files := core.InnerFiles(reply.Dataset)
	if files != nil && at != nil && !state.SameFiles(at.Files, files()) {
		finish()
		return nil, core.Errorf(core.StateError, "%s: the files of the dataset that %s returns have changed since the state was saved. "+
			"Put them back, or use set_epoch() to start an epoch afresh.", s.Locations.Describe(tag.Origin), s.Node.Name)
	}

	inner := *s
	inner.Seed, inner.Pass = o.seed, random.Hash(s.Pass, tag.Key)
	if seed := reply.Dataset.Options.Seed; seed != nil {
		inner.Seed = uint64(*seed)
	}
	// Functions that ran ahead by themselves would make more calls at once than the user allowed.
	inner.Ahead = s.Ahead && !reply.Dataset.CallsHost
	stream, err := inner.OpenInner(reply.Dataset, at)
	if err != nil {
		finish()
		return nil, err
	}
	return core.Each(core.OnClose(stream, finish), func(c *core.Chunk, emit core.Emit) error {
		c.Retag(s.Memory, func(t core.Tag) core.Tag { return t.Derived(tag.Key) })
		if hasMasks && c.Fault == nil { // The arrays that the function was given bore no mark.
			c.Data.Retype(c.Data.Type.WithMasksLike(argument))
		}
		if files != nil {
			c.Mark = inFiles(c.Mark, files)
		}
		emit(c)
		return nil
	}), nil
}

// inFiles returns a mark whose positions say which files they lie in.
func inFiles(mark core.Mark, files func() string) core.Mark {
	return func(element int) *core.Position {
		at := mark(element)
		if at == nil {
			return nil
		}
		return &core.Position{Counts: at.Counts, Inputs: at.Inputs, Files: files(), Saved: at.Saved}
	}
}

// recordFiles tells a later cache about the files of a dataset that a function returned. A URL with
// a secret in it is left out, since it must not be stored.
func recordFiles(s *core.Scope, inner *core.Node) {
	recorder := diskcache.RecorderOf(s.Context)
	if recorder == nil {
		return
	}
	for _, n := range ops.SourcesOfFiles(inner) {
		secret := slices.ContainsFunc(n.Listing.Files, func(f storage.File) bool { return f.Location() != f.Path })
		for _, pattern := range ops.PatternsOf(n) {
			if !secret || !objectstore.IsURL(pattern) {
				recorder.Note(diskcache.Pattern, pattern)
			}
		}
	}
}
