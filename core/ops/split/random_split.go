package split

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"sort"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// Random keeps one of several disjoint parts of its input, in order. Each run of splitBlock
// elements is dealt among the parts at random, by quotas that keep the totals at their fractions.
// So the sizes are exact, and the parts the same, whether the input is read by index or is a stream
// of unknown length. As a stream, its position is the count of its input's elements, and its input's.
type Random struct {
	Fractions []float64        `json:"fractions" plan:"required"`
	Seed      int64            `json:"seed" plan:"required"`
	Part      int              `json:"index" plan:"required"`
	Labels    ops.Array[int32] `json:"stratify"` // If given, each class is divided by the fractions.

	strata *strata
	rates  []uint64 // For each part up to this one, its share of what earlier parts leave.
}

const (
	splitBlock = 64 // The members of a block are the bits of a word.
	rateBits   = 62
)

// Traits implements core.Op.
func (*Random) Traits() traits.Set {
	return traits.Set{Flow: traits.Subset, Index: traits.Renumbers, Ranks: traits.CountsAlike, IgnoresValues: true}
}

// Describe implements core.Op.
func (r *Random) Describe(n *core.Node) error {
	rests := make([]float64, len(r.Fractions)+1)
	for i, fraction := range slices.Backward(r.Fractions) {
		rests[i] = rests[i+1] + fraction
	}
	switch {
	case math.Abs(rests[0]-1) > 1e-6 || slices.Min(r.Fractions) < 0:
		return fmt.Errorf("fractions is %v; each must be 0 or more, and they must add up to 1", r.Fractions)
	case r.Part < 0 || r.Part >= len(r.Fractions):
		return fmt.Errorf("index is %d; it must be from 0 to %d", r.Part, len(r.Fractions)-1)
	case n.Shuffled:
		return ops.ErrSplitOfShuffled
	case n.Length == core.Infinite:
		return errors.New("its input repeats for ever, so every element would reach every part. Split before repeat()")
	case r.Labels != nil:
		return r.describeStrata(n)
	}
	r.rates = make([]uint64, r.Part+1)
	for i := range r.rates {
		if rests[i] > 0 {
			r.rates[i] = uint64(r.Fractions[i] / rests[i] * (1 << rateBits))
		}
	}
	if n.Length >= 0 {
		_, n.Length = r.quota(n.Length)
	}
	n.Identify("%v, seed=%d, index=%d", r.Fractions, r.Seed, r.Part)
	return nil
}

func (r *Random) describeStrata(n *core.Node) error {
	if n.Ranks.Split {
		return ops.ErrArrayAfterRanks
	}
	// A count of files that a host supplies may be a trial, so such an input is checked as it is read.
	if n.Length >= 0 && n.Length != int64(len(r.Labels)) && !slices.ContainsFunc(n.Inputs[0].Steps(), rewrite.Countable) {
		return fmt.Errorf("stratify has %d labels for %d rows; give one for each", len(r.Labels), n.Length)
	}
	n.Identify("%v, seed=%d, index=%d, stratify=%s", r.Fractions, r.Seed, r.Part, r.Labels)
	r.strata, r.Labels = newStrata(r.Labels, r.Fractions, r.Part, uint64(r.Seed)), nil
	n.Length = r.strata.among(r.strata.rows)
	return nil
}

// CheckLength implements rewrite.LengthChecker.
func (r *Random) CheckLength(input int64) error {
	if r.strata == nil || input == r.strata.rows {
		return nil
	}
	rows := fmt.Sprint(input)
	if input > r.strata.rows {
		rows = "more" // A stream is not read to its end.
	}
	return core.Errorf(core.PlanError, "random_split: stratify has %d labels for %s rows; give one for each", r.strata.rows, rows)
}

// quota returns how many of the first n elements go to earlier parts, and how many to this one.
// Neither ever falls as n grows. The seed decides where they round, so that a part with less than
// an element a block can come from any block.
func (r *Random) quota(n int64) (earlier, own int64) {
	if r.strata != nil {
		return 0, r.strata.among(n)
	}
	for i, rate := range r.rates {
		earlier += own
		high, low := bits.Mul64(uint64(n-earlier), rate)
		low, carry := bits.Add64(low, random.HashAll(uint64(r.Seed), 0, uint64(i))>>(64-rateBits), 0)
		own = int64((high+carry)<<(64-rateBits) | low>>rateBits)
	}
	return earlier, own
}

// members returns a bit for each element of a block that is in this part. The input ends at end,
// or not within the block.
func (r *Random) members(block, end int64) (mask uint64) {
	if r.strata != nil {
		return r.strata.members[block]
	}
	first := block * splitBlock
	size := min(splitBlock, end-first)
	earlierBefore, ownBefore := r.quota(first)
	earlier, own := r.quota(first + size)
	var storage [splitBlock]int64
	places := storage[:own-ownBefore]
	for i := range places {
		places[i] = earlier - earlierBefore + int64(i)
	}
	order := random.NewPermutation(size, random.HashAll(uint64(r.Seed), 1, uint64(block)))
	order.Apply(places)
	for _, place := range places {
		mask |= 1 << place
	}
	return mask
}

// PartOf implements rewrite.Partition.
func (r *Random) PartOf(length int64) int64 {
	_, own := r.quota(length)
	return own
}

// Index implements core.Indexer.
func (r *Random) Index(s *core.Scope) core.Index {
	input := s.InputIndex()
	return input.Then(s.Node.Length, func(places []int64) {
		var block, first int64
		var rows []int64 // The block's members, which are this part's places from first on.
		for i, place := range places {
			if place < first || place >= first+int64(len(rows)) {
				block = int64(sort.Search(int((input.Len-1)/splitBlock), func(b int) bool {
					_, own := r.quota(int64(b+1) * splitBlock)
					return own > place
				}))
				_, first = r.quota(block * splitBlock)
				rows = rows[:0]
				for mask := r.members(block, input.Len); mask != 0; mask &= mask - 1 {
					rows = append(rows, block*splitBlock+int64(bits.TrailingZeros64(mask)))
				}
			}
			places[i] = rows[place-first]
		}
	})
}

// Open implements core.Op.
func (r *Random) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	if s.Node.Indexed {
		return ops.ReadByIndex(s, r.Index(s), at)
	}
	p := &splitter{Random: r, scope: s}
	if at.Read(&p.done) != nil || p.done > 1<<rateBits {
		return nil, core.ErrPosition
	}
	s.BatchRows, s.Splitting = 0, true
	if p.input, err = s.ReadInput(at.Input(0)); err != nil {
		return nil, err
	}
	return ops.Produce(p.deal, p.input.Close), nil
}

type splitter struct {
	*Random
	scope *core.Scope
	input *core.Cursor
	done  int64
}

// deal reads up to the end of a block before it keeps anything, since the last block is dealt by
// its own size.
func (p *splitter) deal(emit core.Emit) (err error) {
	var chunks []*core.Chunk
	defer func() { core.ReleaseAll(chunks) }()
	for read := p.done; err == nil && (read == p.done || read%splitBlock != 0); {
		most := splitBlock - int(read%splitBlock)
		if head, first, err := p.input.Peek(); err == nil {
			most += max(head.Len()-first-most, 0) / splitBlock * splitBlock
		}
		var c *core.Chunk
		if c, err = p.input.Take(most); err == nil {
			chunks, read = append(chunks, c), read+int64(c.Len())
		}
	}
	read, end := p.done, int64(math.MaxInt64)
	for _, c := range chunks {
		read += int64(c.Len())
	}
	if errors.Is(err, io.EOF) {
		end = read
	}
	if p.strata != nil && (read == end || read > p.strata.rows) {
		if err := p.CheckLength(read); err != nil {
			return err
		}
	}
	block, mask := int64(-1), uint64(0)
	for _, c := range chunks {
		c.Mark = ops.WithRunningCount(c.Mark, p.done)
		var kept []column.Pick
		for row := range c.Len() {
			if p.done/splitBlock != block {
				block = p.done / splitBlock
				mask = p.members(block, end)
			}
			if mask>>(p.done%splitBlock)&1 != 0 {
				kept = append(kept, column.Pick(row))
			}
			p.done++
		}
		ops.EmitKept(p.scope, c, kept, emit)
	}
	return err
}
