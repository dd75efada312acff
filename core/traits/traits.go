// Package traits is the vocabulary in which an operator says what it is.
//
// Rewrites, the cache, ranks, Ray's shares, explain and the hosts read traits, and never an operator's
// type or name. Two rules keep that sound:
//
//  1. The zero value of every trait is the cautious one. An operator that declares nothing gives the
//     right elements everywhere, and only misses optimizations and advice.
//  2. Traits follow from the operator's arguments alone, and are read before those are checked.
//
// Stored states and caches depend on the traits of released operators, which therefore cannot change.
package traits

// A Set is the traits of one operator.
type Set struct {
	Flow  Flow  `json:"flow"`
	Size  int64 `json:"size"` // Of a Batch, a Prefix, a Reorder's window or a Nested cycle: All, or 0 if it is not fixed.
	Index Index `json:"-"`
	Ranks Ranks `json:"-"`
	Split Split `json:"split"`
	Code

	// IgnoresValues says that the step treats a dict the same whatever entries it has, and keeps nothing
	// between runs. A later select can then move ahead of it.
	IgnoresValues bool `json:"ignores_values"`

	// KeepsBatches says that where the step's input has batches of the same sizes on every rank, so has it.
	KeepsBatches bool `json:"-"`

	// Remembers says that what the step gives depends on earlier elements, so a split before it gives other elements.
	Remembers bool `json:"-"`

	// Window is the most elements of its input that a Regroup reads again at a restore, or 0 if there is no such count.
	Window int64 `json:"-"`

	Shards int64 `json:"shards"`  // Into how many parts it divides the data, to keep one. 0 if it does not.
	ByRank bool  `json:"by_rank"` // Those parts are the ranks', and the operator is a core.RankSplitter.

	// ReadsRuns says that a Reorder reads runs of its source's records itself, in the place of opening its input. It is
	// a rewrite.ShareReader, so a later split by rank takes one stretch of its runs.
	ReadsRuns bool `json:"-"`

	OnDisk      bool `json:"on_disk"`      // A Replay keeps its elements in files.
	OptionsOnly bool `json:"options_only"` // It does no work, so tables and traces leave it out.

	// Neutral lists the arguments that cannot change an element, which a cache's fingerprint leaves out.
	Neutral []string `json:"-"`

	// Paths names the argument that lists a source's files. A cache stores their URLs without signatures.
	Paths string `json:"-"`
}

// All is the Size of a step that covers its whole input.
const All = -1

// Flow is how elements pass through a step.
type Flow string

// The flows.
const (
	Unknown     Flow = ""
	Source      Flow = "source"       // It has no input.
	PassThrough Flow = "pass_through" // The same elements in the same order. No fingerprint includes the step.
	OneToOne    Flow = "one_to_one"   // One element for each, in order.
	Subset      Flow = "subset"       // Some of the elements, in order.
	Prefix      Flow = "prefix"       // The first elements. It may end though its input does not.
	Reorder     Flow = "reorder"      // The same elements in another order.
	Repeat      Flow = "repeat"       // Its input several times.
	Duplicate   Flow = "duplicate"    // Each element several times in a row.
	Replay      Flow = "replay"       // What its input gave in epoch 0, from a store.
	Batch       Flow = "batch"        // One element for every Size in a row.
	Regroup     Flow = "regroup"      // Groups whose number depends on the values.
	Unbatch     Flow = "unbatch"      // The members of each element.
	Nested      Flow = "nested"       // The elements of a dataset that a function returns for each.
	Concatenate Flow = "concatenate"  // All of each of several inputs.
	Zip         Flow = "zip"          // An element of each of several inputs, until one ends.
	Mix         Flow = "mix"          // Each element from one of several inputs, which may end apart.
	Choose      Flow = "choose"       // Each element from the input that its last input names.
	Remote      Flow = "remote"       // Its input's elements, which other processes make.
)

// Joins reports whether the step takes any number of inputs.
func (f Flow) Joins() bool { return f == Concatenate || f == Zip || f == Mix || f == Choose }

// ChoosesByValue reports whether the elements' values may decide which of them the step keeps.
func (s *Set) ChoosesByValue() bool {
	return (s.Flow == Subset || s.Flow == Prefix || s.Flow == Unknown) && !s.IgnoresValues
}

// EndsByValue reports whether an element's value may end the step before its input ends.
func (s *Set) EndsByValue() bool { return s.ChoosesByValue() && s.Flow != Subset }

// Index is what a step makes of an input that is read by index. With any but NoIndex, the operator
// is a core.Indexer. A source says in Describe whether it is read by index.
type Index int

// The ways to keep an index.
const (
	NoIndex    Index = iota // It reads its input as a stream.
	Renumbers               // It only maps its places to its input's.
	WrapsFetch              // It works on the fetched rows, which it cannot where a host's function makes them.
)

// Ranks is what a step after split_by_rank keeps alike between the ranks. Each includes the one before.
type Ranks int

// The degrees of likeness.
const (
	// NothingAlike lets the ranks end with different numbers of elements, so they agree on a last step.
	NothingAlike Ranks = iota

	// CountsAlike gives equal counts and positions from equal counts. A position holds only among as
	// many ranks as saved it.
	CountsAlike

	// PositionsAlike also has positions that hold among any number of ranks, if the split is even.
	PositionsAlike

	// InLockstep goes element by element, so its positions hold even if some ranks have one more.
	InLockstep
)

// Split is where a split of the data among processes may go, as on_ray puts one in as early as it can.
type Split string

// The places for a split.
const (
	SplitAfter    Split = ""         // The step needs its whole input, so every process runs it on all of that.
	SplitAnywhere Split = "anywhere" // It gives one element for each, whatever that one's place.
	SplitBefore   Split = "before"   // It can work on a share by itself, but moves elements to other places.
	SplitAlong    Split = "along"    // It chooses elements by their places alone, so it moves with the split.
	SplitAligned  Split = "aligned"  // Its inputs can be split, if all of them keep the same places.
)

// Code is the function or the expressions that a step runs.
type Code struct {
	Function Function `json:"function"`
	Costly   bool     `json:"costly"` // It is the user's work on each element, which is worth sharing out.

	Parallel  bool `json:"-"` // The step takes num_parallel_calls.
	Calls     int  `json:"-"` // That argument: 0 if it was not given, and negative for AUTOTUNE.
	Processes bool `json:"-"` // The function runs in worker processes.
}

// Function is what the host's function returns to a step.
type Function string

// The kinds of function. A step that is given a function and declares none is refused.
const (
	NoFunction Function = ""
	Values     Function = "values"   // An element, which for a batch is a batch.
	Verdicts   Function = "verdicts" // One bool for each element, even for a batch.
	Datasets   Function = "datasets"
	Objects    Function = "objects" // A number that stands for an object which the host keeps. It may draw.
	Service    Function = "service" // The function is the host's own, and answers the step's requests.
)
