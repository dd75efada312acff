package shuffle

import (
	"errors"
	"fmt"
	"math"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Shuffle permutes consecutive windows of Size elements, or the whole input if that is nil. The
// order is the same whether it works by index, in memory or on a disk. Unless its input is Indexed, its position is the window's
// number, the count of its elements so far, and the input's position at the window's start.
type Shuffle struct {
	Size      *int64 `json:"buffer_size"`
	Seed      *int64 `json:"seed"`
	Reshuffle *bool  `json:"reshuffle_each_iteration"`
	Blocks    *int64 `json:"blocks"` // See blocks.go.

	input *rewrite.RunInput // With Blocks.
}

func (h *Shuffle) window() int64 {
	if h.Size == nil {
		return math.MaxInt64
	}
	return *h.Size
}

func (h *Shuffle) reshuffles() bool { return h.Reshuffle == nil || *h.Reshuffle }

// Traits implements core.Op.
func (h *Shuffle) Traits() traits.Set {
	if h.Blocks != nil {
		return h.blocksTraits()
	}
	size := int64(traits.All)
	if h.Size != nil {
		size = *h.Size
	}
	return traits.Set{
		Flow: traits.Reorder, Size: size, Index: traits.Renumbers, Ranks: traits.CountsAlike,
		Split: traits.SplitBefore, IgnoresValues: true, KeepsBatches: true,
	}
}

// Describe implements core.Op.
func (h *Shuffle) Describe(n *core.Node) error {
	switch {
	case h.window() < 1:
		return fmt.Errorf("buffer_size is %d; it must be 1 or more, or None to shuffle everything", h.window())
	case h.Blocks != nil:
		return h.describeBlocks(n)
	case h.Size == nil && n.Length == core.Infinite:
		return errors.New("its input never ends. Shuffle before repeat(), or pass buffer_size")
	case n.Indexed && n.Length > h.window():
		n.Warn("shuffle(%d) mixes only within windows of that size, but its input of %d elements is read by "+
			"index: shuffle() with no size mixes all of it, and takes no memory.", h.window(), n.Length)
	}
	if h.Size != nil && n.SortedFiles { // Code that comes from tf.data counts on list_files to have mixed them.
		n.Warn("list_files keeps the files sorted, unlike tf.data's, and shuffle(n) mixes only within windows. " +
			"Pass shuffle=True to list_files to permute them each epoch, or shuffle=False to keep their order.")
	}
	n.SortedFiles = false
	ops.DescribeRandomOrder(n, h.Seed, h.reshuffles())
	n.Identify("buffer_size=%s, seed=%s, reshuffle_each_iteration=%t", ops.OrNone(h.Size), ops.OrNone(h.Seed), h.reshuffles())
	return nil
}

func (h *Shuffle) seed(s *core.Scope) uint64 {
	if h.reshuffles() {
		return s.PassSeed(h.Seed, 0)
	}
	return s.StepSeed(h.Seed, 0)
}

func (h *Shuffle) order(s *core.Scope, window, n int64) random.Permutation {
	return random.NewPermutation(n, random.HashAll(h.seed(s), s.PerLane(s.Node.Shard), uint64(window)))
}

// Kept implements rewrite.Arranger.
func (*Shuffle) Kept(length int64) int64 { return length }

// Index implements core.Indexer.
func (h *Shuffle) Index(s *core.Scope) core.Index {
	total, size := s.Node.Length, h.window()
	return s.InputIndex().Then(total, func(places []int64) {
		for len(places) > 0 {
			window := places[0] / size
			first, n := window*size, 0
			for ; n < len(places) && uint64(places[n]-first) < uint64(size); n++ {
				places[n] -= first
			}
			order := h.order(s, window, min(size, total-first))
			order.Apply(places[:n])
			for i := range places[:n] {
				places[i] += first
			}
			places = places[n:]
		}
	})
}

// Open implements core.Op.
func (h *Shuffle) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	if h.Blocks != nil {
		return h.openBlocks(s, at)
	} else if s.Node.Indexed {
		return ops.ReadByIndex(s, ops.FusedIndex(s, h.Index(s)), at)
	} else if rewrite.ShuffledCache(s.Node) != nil {
		return rewrite.OpenShuffledCache(s, at)
	}
	if stream, err := rewrite.OpenShuffledFiles(s, s.Node, at, ops.ReadByIndex); stream != nil || err != nil {
		return stream, err
	}
	if h.wantsDeferred(s) {
		return h.openDeferred(s, at)
	}
	return h.openInMemory(s, at, false)
}
