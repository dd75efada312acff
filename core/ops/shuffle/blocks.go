package shuffle

import (
	"cmp"
	"errors"
	"fmt"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// With Blocks, the input is cut into runs of Size / Blocks records. They are read in a random order, and
// consecutive windows of that order are permuted as ever. The position is a count, as a reader's share has.
//
// A split_by_rank after the shuffle takes one stretch of the epoch's runs. One before it takes a stretch of
// an order that needs no seed, and the rank permutes those runs. Either way, a rank's runs lie in all the files.

// The orders of runs are hashed apart from those of windows, which have numbers from 0.
const runsStream = 1 << 63

func (h *Shuffle) blocksTraits() traits.Set {
	return traits.Set{
		Flow: traits.Reorder, Size: h.window(), Ranks: traits.CountsAlike, IgnoresValues: true, KeepsBatches: true, ReadsRuns: true,
	}
}

func (h *Shuffle) runLength() int64 { return (h.window()-1) / *h.Blocks + 1 }

func (h *Shuffle) describeBlocks(n *core.Node) error {
	switch {
	case h.Size == nil:
		return errors.New("blocks says how many runs make up a window, so it needs the window's size, as in shuffle(10_000, blocks=100)")
	case *h.Blocks < 1 || *h.Blocks > *h.Size:
		return fmt.Errorf("blocks is %d and buffer_size is %d; blocks must be from 1 to buffer_size", *h.Blocks, *h.Size)
	}
	input, err := rewrite.RunsBefore(n)
	if err != nil {
		return err
	}
	if !input.Source.Indexed {
		if err = input.Reader().CheckRuns(n, h.runLength(), len(input.Subsets) > 0); err != nil {
			return err
		}
	}
	h.input, n.SortedFiles = input, false
	ops.DescribeRandomOrder(n, h.Seed, h.reshuffles())
	n.Identify("buffer_size=%d, blocks=%d, seed=%s, reshuffle_each_iteration=%t", *h.Size, *h.Blocks, ops.OrNone(h.Seed), h.reshuffles())
	return nil
}

// Records implements rewrite.ShareReader, for a shuffle with blocks whose input has no length in the plan.
func (h *Shuffle) Records() int64 { return h.input.Records() }

func (h *Shuffle) openBlocks(s *core.Scope, at *core.Position) (core.Stream, error) {
	share, batchRows := cmp.Or(s.RankShare, &core.RankShare{World: 1}), s.BatchRows
	s.RankShare, s.BatchRows = nil, 0
	source, err := openRunSource(s, h.runLength(), share)
	if err != nil {
		return nil, err
	}
	stream, err := h.openShare(s, source, share, batchRows, at)
	if err != nil {
		source.close()
		return nil, err
	}
	return core.OnClose(stream, source.close), nil
}

// openShare shuffles the stretch of the epoch's runs that the splits after the shuffle leave.
func (h *Shuffle) openShare(s *core.Scope, source *runSource, share *core.RankShare, batchRows int, at *core.Position) (core.Stream, error) {
	runs, err := h.epochRuns(s, source)
	for ; err == nil && share.Then != nil; share = share.Then {
		runs, err = runs.share(s.Context, *share)
	}
	if err != nil {
		return nil, err
	}
	var dealt int64
	if at.Read(&dealt) != nil || dealt > runs.records {
		return nil, core.ErrPosition
	}
	own, done := core.StreamOf(), core.RankShare{Rank: share.Rank, World: share.World}.Of(dealt)
	if all := share.Of(runs.records); done < all {
		passed := done - done%h.window()
		rest, err := runs.slice(s.Context, share.First(runs.records)+passed, all-passed)
		if err != nil {
			return nil, err
		}
		input, err := source.read(rest)
		if err != nil {
			return nil, err
		}
		own = h.shuffleWindows(s, input, batchRows, done)
	}
	return ops.WithoutLost(ops.MarkDealt(s, own, *share, dealt, runs.records)), nil
}

// epochRuns returns this pass's order of the runs that the splits before the shuffle leave.
func (h *Shuffle) epochRuns(s *core.Scope, source *runSource) (runs *runList, err error) {
	runs = cutRuns(source.Groups, h.runLength())
	for i, split := range source.Splits {
		deal := random.HashAll(runsStream, uint64(i))
		if split.ShardedOrder { // The ranks then agree on the epoch.
			deal = random.HashAll(deal, s.Epoch, s.Pass)
		}
		if runs, err = runs.permuted(deal).share(s.Context, s.Within(split).Share()); err != nil {
			return nil, err
		}
	}
	return runs.permuted(random.HashAll(h.seed(s), runsStream)), nil
}

// shuffleWindows takes over a stream that starts with the window in which element done lies.
func (h *Shuffle) shuffleWindows(s *core.Scope, input core.Stream, batchRows int, done int64) core.Stream {
	m := &windowShuffler{Shuffle: h, scope: s, batchRows: batchRows, held: s.Reserve(), number: done / h.window(), done: done % h.window()}
	m.input = core.NewCursor(s.ReadAhead(input, int(h.window())), nil)
	return m.gather(false)
}
