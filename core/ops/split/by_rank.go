package split

import (
	"fmt"
	"math"
	"slices"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// ByRank keeps one rank's share: every World-th element or, straight after a reader that is
// not read by index, one run of its records.
//
// Its position is the same on every rank. By index, and after a reader, it is the count of the
// elements that all the ranks together have been dealt. Otherwise it is its input's, after a whole
// round of one element for each rank.
//
// With Lanes, all of that holds for the lanes in the place of the ranks. See core.Lanes.
type ByRank struct {
	Rank  int64  `json:"rank" plan:"required"`
	World int64  `json:"world_size" plan:"required"`
	Even  bool   `json:"even"`
	Lanes *int64 `json:"lanes"`

	share core.RankShare
}

// RankShare implements core.RankSplitter.
func (p *ByRank) RankShare() core.RankShare { return p.share }

// Traits implements core.Op.
func (p *ByRank) Traits() traits.Set {
	set := traits.Set{Flow: traits.Subset, Index: traits.Renumbers, Split: traits.SplitAlong, IgnoresValues: true, Shards: p.World, ByRank: true}
	if p.Lanes != nil { // A lane's cache serves whichever rank has that lane.
		set.Neutral = []string{"rank", "world_size"}
	}
	return set
}

// Describe implements core.Op.
func (p *ByRank) Describe(n *core.Node) error {
	switch {
	case p.World < 1 || p.World > math.MaxInt32:
		return fmt.Errorf("world_size is %d; it must be from 1 to 2^31 - 1", p.World)
	case p.Rank < 0 || p.Rank >= p.World:
		return fmt.Errorf("rank is %d; it must be from 0 to %d", p.Rank, p.World-1)
	}
	p.share = core.RankShare{Rank: p.Rank, World: p.World, Even: p.Even}
	part, cure, number := "rank", "Pass even=False to give each element to one rank", p.Rank
	if p.Lanes != nil {
		if err := p.describeLanes(n); err != nil {
			return err
		}
		part, cure, number = "lane", "Use fewer lanes", 0 // Only a scope knows its lane.
	}
	reader := rewrite.ReaderBefore(n)
	if reader != nil && n.Length == core.UnknownLength && p.share.World > 1 && !n.Ranks.Several {
		n.Length = reader.Records()
	}
	if p.Even && n.Length > 0 && n.Length < p.share.World {
		n.Warn("split_by_rank() has %d elements for %d %ss, so every %s gets none. %s.", n.Length, p.share.World, part, part, cure)
	}
	if n.Length >= 0 {
		n.Length = p.share.Of(n.Length)
	}
	if p.share.World > 1 && !n.Indexed && reader == nil && !readsStoredCache(n) && rewrite.ShuffledFiles(n.Inputs[0]) == nil {
		n.Warn("split_by_rank() follows %s, so every %s reads everything and keeps one element in %d. %s.",
			n.Inputs[0].Name, part, p.share.World, betterPlace(n))
	}
	describeSharding(n, number)
	if p.Lanes != nil {
		n.Identify("lanes=%d", *p.Lanes)
	} else {
		n.Identify("even=%t", p.Even)
	}
	return nil
}

// betterPlace says where a split would read less, and still give the same elements.
func betterPlace(n *core.Node) string {
	for _, step := range slices.Backward(n.Steps()) {
		switch {
		case step.Traits.Remembers && step.Indexed:
			return fmt.Sprintf("Put it straight after %s, or after the shuffle() of that", step.Name)
		case step.Traits.Remembers:
			return fmt.Sprintf("Do not move it before %s, which would then give other elements. "+
				"If reading is slow, store the result with write_parquet() and split its reader", step.Name)
		}
	}
	return "Put it straight after the reader, or after the shuffle() of a source that is read by index"
}

// readsStoredCache reports whether a step takes only its own rows from a cache on disk.
func readsStoredCache(n *core.Node) bool {
	chain := rewrite.ShuffledCache(n)
	return chain != nil && chain[len(chain)-1].Traits.OnDisk
}

// Kept implements rewrite.Arranger.
func (p *ByRank) Kept(length int64) int64 { return p.share.Of(length) }

// Index implements core.Indexer.
func (p *ByRank) Index(s *core.Scope) core.Index { return deal(s.Share(), s.InputIndex(), 0) }

// deal returns a share's places among those of an index from first on.
func deal(share core.RankShare, index core.Index, first int64) core.Index {
	return index.Then(share.Of(index.Len-first), func(places []int64) {
		for i, place := range places {
			places[i] = first + place*share.World + share.Rank
		}
	})
}

// Open implements core.Op.
func (p *ByRank) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	switch {
	case s.Node.Indexed:
		return p.openByIndex(s, s.InputIndex(), at)
	case rewrite.ShuffledCache(s.Node) != nil:
		return rewrite.OpenShuffledCache(s, at)
	case rewrite.ReaderBefore(s.Node) == nil:
		if stream, err := rewrite.OpenShuffledFiles(s, s.Node.Inputs[0], at, p.openByIndex); stream != nil || err != nil {
			return stream, err
		}
		return openRounds(s, s.Share(), at)
	case p.share.World > 1: // One rank needs no counts.
		share := s.Share()
		share.Then, s.RankShare = s.RankShare, &share
	}
	if s.Hints.From == s.Node { // The reader's chunks pass through untouched, so it can act on the hints.
		s.Hints.From = s.Node.Inputs[0]
	}
	return s.OpenInput(at)
}

func (p *ByRank) openByIndex(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error) {
	var dealt int64
	if at.Read(&dealt) != nil || dealt > index.Len {
		return nil, core.ErrPosition
	}
	own, err := ops.ReadByIndex(s, deal(s.Share(), index, dealt), nil)
	if err != nil {
		return nil, err
	}
	return ops.MarkDealt(s, own, s.Share(), dealt, index.Len), nil
}

// describeSharding is the part of Describe that shard and split_by_rank share.
func describeSharding(n *core.Node, number int64) {
	if n.UnseededOrder {
		n.NeedsSeed = ops.ShardNeedsSeed
	}
	n.ShardedOrder = n.ShardedOrder || n.RandomOrder || rewrite.MayReorder(n)
	n.Shard = random.Hash(n.Shard, uint64(number))
}
