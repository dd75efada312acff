package shuffle

import (
	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
)

// A runSource reads runs of a shuffle's input, and does the work of the steps between its source and the shuffle.
type runSource struct {
	*rewrite.RunInput
	rewrite.Runs // Of the input, once the subsets have been applied.
	scope        *core.Scope
}

func openRunSource(s *core.Scope, length int64, share *core.RankShare) (_ *runSource, err error) {
	r := &runSource{scope: s}
	if r.RunInput, err = rewrite.RunsBefore(s.Node); err != nil { // A select may have narrowed the steps since Describe.
		return nil, err
	}
	rank := *share
	if len(r.Splits) > 0 {
		rank = s.Within(r.Splits[0]).Share()
	}
	if source := s.Within(r.Source); r.Source.Indexed {
		r.Index = r.Source.Op.(core.Indexer).Index(source)
	} else if r.Runs, err = r.Reader().PrepareRuns(source, length, rank); err != nil {
		return nil, err
	}
	if r.Index, err = r.Kept(s, r.Index); err != nil {
		r.close()
		return nil, err
	}
	if r.Groups == nil || len(r.Subsets) > 0 {
		r.Groups = []int64{r.Index.Len}
	}
	return r, nil
}

func (r *runSource) close() {
	if r.Release != nil {
		r.Release()
	}
}

// read gives exactly one element for each record of some runs, in their order.
func (r *runSource) read(runs *runList) (stream core.Stream, err error) {
	counted := r.Steps
	if r.Index.Fetch != nil {
		counted = append(counted, r.Source)
		index := r.Index.Then(runs.records, runs.locate)
		index.Sweep = 0 // The rows of a run lie together already.
		stream, err = ops.ReadByIndex(r.scope, index, nil)
	} else {
		stream, err = r.scan(runs)
	}
	if err != nil {
		return nil, err
	}
	stream = r.scope.CountFor(counted, stream)
	if from, to := r.Source.Example(), r.scope.Node.Example(); r.Selects {
		projection := ops.NewProjection(from, to)
		stream = core.Each(stream, func(c *core.Chunk, emit core.Emit) error {
			emit(projection.Apply(c))
			return nil
		})
	}
	return stream, nil
}

// scan has the reader read each run from its first record to its last, and drops those between that a subset leaves out.
func (r *runSource) scan(runs *runList) (core.Stream, error) {
	reading, next := *r.scope, runs.from(0)
	reading.Hints = core.InputHints{From: r.Source, Runs: next}
	if r.Index.Locate == nil {
		return reading.Open(r.Source, nil)
	}
	reading.Hints.Runs = func() core.RecordRun {
		run := next()
		if run.Len == 0 {
			return run
		}
		ends := []int64{run.First, run.First + run.Len - 1}
		r.Index.Locate(ends)
		return core.RecordRun{First: ends[0], Len: ends[1] - ends[0] + 1}
	}
	stream, err := reading.Open(r.Source, nil)
	if err != nil {
		return nil, err
	}
	filter := &subsetFilter{runSource: r, next: runs.from(0)}
	return core.Each(stream, filter.keep), nil
}

// A subsetFilter follows a scan, and keeps the records that the runs stand for.
type subsetFilter struct {
	*runSource
	next   func() core.RecordRun
	wanted []int64     // What is left of the current run.
	record int64       // The scan's next.
	lost   *core.Chunk // The latest wanted record, if it was lost to a failure that is still to come.
}

func (f *subsetFilter) keep(c *core.Chunk, emit core.Emit) error {
	defer c.Release()
	var kept []column.Pick
	for i := range c.Len() {
		if len(f.wanted) == 0 {
			run := f.next()
			f.wanted = ops.Consecutive(run.First, int(run.Len))
			f.Index.Locate(f.wanted)
			f.record = f.wanted[0]
		}
		if f.record == f.wanted[0] {
			kept, f.wanted = append(kept, column.Pick(i)), f.wanted[1:]
		}
		f.record++
	}
	switch {
	case f.lost != nil && len(kept) > 0:
		emit(f.lost)
		f.lost = nil
	case f.lost != nil && c.Fault != nil && c.Fault != ops.ErrLost:
		// The failure's own place is left out, so it takes that of a record which it has cost.
		emit(c.Retain())
		f.lost = nil
	}
	if len(kept) > 0 && c.Fault == ops.ErrLost {
		f.lost = c.Retain()
	} else {
		ops.EmitKept(f.scope, c, kept, emit)
	}
	return nil
}
