package core

import (
	"context"
	"sync/atomic"

	"headrace/core/tune"
)

// A Scope is the context in which one step is open. A step changes a copy to affect its inputs.
type Scope struct {
	*Run
	Context context.Context // Ends when the step is closed.
	Node    *Node
	Stage   *tune.Stage

	Seed, Epoch uint64
	Pass        uint64 // A hash of the passes of the enclosing repeats and interleaves.

	Ahead          bool // The step may work before it is asked, and in parallel.
	BatchRows      int  // The size of the batches that these elements are going into, or 0.
	Streams        int  // How many streams like this one are open at once, as in a mixture. See DivideMemory.
	Decoding       bool // The elements are going into decode_image, which makes them many times larger.
	Inner          bool // The step belongs to a dataset that a function returned.
	Splitting      bool // The elements are going into random_split, so their order must not be random.
	Sharding       bool // They are going into shard, so every process must draw the same order.
	IgnoringErrors bool // They are going into ignore_errors, so a failed one will not be raised.

	Hints      InputHints
	BatchFeed  *BatchFeed      // nil if a step looks at the elements before they are batched.
	RankShare  *RankShare      // The part of its records that the next reader of files is to give.
	Corruption *CorruptionFlag // nil if no later step watches.

	ordinals ordinals
	lane     *lane // nil unless the step is opened once for each lane.
}

// A BatchFeed is shared by the streams that feed one batch step. Steps between them may drop or repeat elements.
type BatchFeed struct {
	Wasteful atomic.Bool // Memory that was set aside for a batch has gone mostly unused, so no more is to be.
}

// AfterClose calls free once the step is closed, perhaps while its jobs still run. The iterator's Close waits for it.
func (s *Scope) AfterClose(free func()) {
	s.cleanups.Go(s.Run, func() {
		<-s.Context.Done()
		free()
	})
}

// DivideMemory says that the step keeps n streams open at once, which divide its part of the memory limit.
func (s *Scope) DivideMemory(n int) { s.Streams = min(max(s.Streams, 1)*n, 1<<30) }

// StreamOverhead is about what an open file takes that no account shows: goroutines, a parser and a
// decompressor in Go's heap.
const StreamOverhead = 160 << 10

// StreamBytes returns what each of the open streams may hold between its elements. Half of the limit is
// left for the jobs that are running, and the steps that follow.
func (s *Scope) StreamBytes() int64 {
	share := s.MemoryLimit / 2 / int64(max(s.Streams, 1))
	return max(share-StreamOverhead, share/4)
}

// Within returns the scope of an earlier step, for a step that does that one's work itself.
func (s *Scope) Within(n *Node) *Scope {
	earlier := *s
	earlier.Node = n
	return &earlier
}

// Blame returns the fault of a bad record.
func (s *Scope) Blame(origin Origin, cause string) *Error {
	return Errorf(DataError, "%s: %s", s.Locations.Describe(origin), sentence(cause))
}

func sentence(text string) string {
	if text == "" || text[len(text)-1] == '.' {
		return text
	}
	return text + "."
}
