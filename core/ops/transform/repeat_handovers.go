package transform

import (
	"slices"

	"headrace/core"
	"headrace/core/ops"
)

// inputChoice picks the input of each pass of a repeat that was resumed with added files. A pass has
// the files of before a handover if it begins within that one's lag.
type inputChoice struct {
	node   *core.Node
	passed int64   // The handovers that lie before this pass.
	lags   []int64 // What is left of each. Marks share it, so it is replaced rather than changed.
}

// newInputChoice takes the counts that follow the pass in a position.
func newInputChoice(n *core.Node, counts []int64) (c inputChoice, err error) {
	if c.node = n; len(counts) > 0 {
		c.passed, c.lags = counts[0], counts[1:]
	}
	if len(counts) == 1 || c.passed > int64(len(c.lags)) {
		return c, core.ErrPosition
	}
	for _, h := range n.Handovers[len(c.lags):] {
		c.lags = append(c.lags, h.Lag)
	}
	return c, nil
}

func (c *inputChoice) input() *core.Node {
	if c.passed < int64(len(c.lags)) {
		return c.node.Handovers[c.passed].Input
	}
	return c.node.Inputs[0]
}

func (c *inputChoice) nextPass() {
	for c.passed < int64(len(c.lags)) && c.lags[c.passed] == 0 {
		c.passed++
	}
}

// mark counts the elements of a chunk, and returns the repeat's mark for it.
func (c *inputChoice) mark(chunk *core.Chunk, pass int64) core.Mark {
	if len(c.lags) == 0 {
		return ops.WithCounts(chunk.Mark, pass)
	}
	before, input := *c, chunk.Mark
	c.lags = before.lagsAfter(chunk.Len())
	return func(i int) *core.Position {
		return core.At(input(i), append([]int64{pass, before.passed}, before.lagsAfter(i+1)...)...)
	}
}

func (c *inputChoice) lagsAfter(elements int) []int64 {
	lags := slices.Clone(c.lags)
	for i := range lags {
		lags[i] = max(lags[i]-int64(elements), 0)
	}
	return lags
}
