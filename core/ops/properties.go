package ops

import (
	"errors"
	"math"
	"slices"

	"headrace/core"
)

// DescribeRandomOrder records that a step draws its order, and whether that changes with each epoch.
func DescribeRandomOrder(n *core.Node, seed *int64, changes bool) {
	n.AddDraw(seed)
	n.Shuffled = true
	n.UnseededOrder = n.UnseededOrder || seed == nil
	if changes {
		n.RandomOrder, n.TakeSkip = true, &core.TakeSkip{}
	}
}

// ShardNeedsSeed refuses an unseeded order before a shard. Only a run can find one in a function's dataset.
const ShardNeedsSeed = "shard() or split_by_rank() follows a random order that has no seed, so each process would " +
	"take its share of a different order. Pass seed= to the step that shuffles, or add .with_options(seed=...)."

// ErrSplitOfShuffled likewise refuses a random order before random_split.
var ErrSplitOfShuffled = errors.New("its input is in a random order, and the parts are chosen by position, " +
	"so they would not stay apart. Split first, and then shuffle each part")

// AnyLength reports whether one of some datasets has a length.
func AnyLength(inputs []*core.Node, length int64) bool {
	return slices.ContainsFunc(inputs, func(input *core.Node) bool { return input.Length == length })
}

// TotalLength returns the length of some datasets taken together.
func TotalLength(inputs []*core.Node) (total int64) {
	if AnyLength(inputs, core.Infinite) {
		return core.Infinite
	}
	for _, input := range inputs {
		if input.Length < 0 || input.Length > math.MaxInt64-total {
			return core.UnknownLength
		}
		total += input.Length
	}
	return total
}
