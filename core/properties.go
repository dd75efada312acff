package core

import (
	"cmp"
	"reflect"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core/random"
)

// Lengths that are not a count.
const (
	UnknownLength = -1
	Infinite      = -2
)

// Properties are what is known about a dataset without running it.
type Properties struct {
	Element *column.Type // With its batch dimensions. nil until a function has returned.
	Depth   int          // How many of the leading dimensions batch steps made.
	Length  int64
	Options Options

	DefaultSeed int64 // Drawn with the source, for when Options has none.

	Indexed   bool // The step reads rows by number, so it is an Indexer.
	CallsHost bool // Some step calls a function of the host's.

	MadeLabels bool // Some step has made a language model's labels, so their padding must not be learnt.

	RandomSteps   int       // How many steps may depend on seed and epoch, on the path from a source that has most.
	Random        bool      // One of them surely does; interleave only may.
	Shuffled      bool      // The order is random, even if it is the same in every epoch.
	RandomOrder   bool      // The order changes from epoch to epoch.
	SortedFiles   bool      // The order is still that in which list_files sorts by default.
	UnseededOrder bool      // The order depends on the pipeline's seed.
	ShardedOrder  bool      // A changing order is sharded, so all shards must agree on the epoch.
	NeedsSeed     string    // Why the pipeline's seed must be given, if it must.
	Shard         uint64    // A hash of the shard indices so far.
	TakeSkip      *TakeSkip // How the latest changing order has been cut.

	Ranks Ranks
}

// TakeSkip records whether take and skip have been applied to one changing order.
type TakeSkip struct{ Taken, Skipped atomic.Bool }

// Example returns the type beneath the batch dimensions, or nil if it is not known.
func (p *Properties) Example() *column.Type {
	t := p.Element
	for d := 0; d < p.Depth && t != nil; d++ {
		t, _ = column.UnstackedType(t)
	}
	return t
}

// join adds the properties of a further input. The step itself settles the element and the length.
func (p *Properties) join(other *Properties) {
	p.Options = other.Options.Over(p.Options)
	p.CallsHost = p.CallsHost || other.CallsHost
	p.MadeLabels = p.MadeLabels || other.MadeLabels
	p.Indexed = p.Indexed && other.Indexed
	p.RandomSteps = max(p.RandomSteps, other.RandomSteps)
	p.Random = p.Random || other.Random
	p.Shuffled = p.Shuffled || other.Shuffled
	p.SortedFiles = p.SortedFiles || other.SortedFiles
	p.RandomOrder = p.RandomOrder || other.RandomOrder
	p.UnseededOrder = p.UnseededOrder || other.UnseededOrder
	p.ShardedOrder = p.ShardedOrder || other.ShardedOrder
	p.NeedsSeed = cmp.Or(p.NeedsSeed, other.NeedsSeed)
	p.Ranks.join(&other.Ranks)
	if p.Shard != other.Shard {
		p.Shard = random.Hash(p.Shard, other.Shard)
	}
	if p.TakeSkip != nil || other.TakeSkip != nil {
		p.TakeSkip = &TakeSkip{}
	}
}

// Options cover a whole pipeline. A nil field was not given.
type Options struct {
	Seed        *int64 `json:"seed"`
	Threads     *int   `json:"threads"`
	MemoryLimit *int64 `json:"memory_limit"`
	Optimize    *bool  `json:"optimize"`
	Trace       *bool  `json:"trace"`

	LocalCopy      *string `json:"local_copy,omitzero"`
	LocalCopyLimit *int64  `json:"local_copy_limit,omitzero"`
}

// Over returns o, with earlier's value for each option that o does not give.
func (o Options) Over(earlier Options) Options {
	merged, fallback := reflect.ValueOf(&o).Elem(), reflect.ValueOf(earlier)
	for i := range merged.NumField() {
		if merged.Field(i).IsZero() {
			merged.Field(i).Set(fallback.Field(i))
		}
	}
	return o
}
