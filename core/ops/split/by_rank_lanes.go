package split

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"headrace/core"
)

// mostLanes bounds a state, which has an entry for each.
const mostLanes = 1 << 14

// describeLanes makes the step one that deals its input among the lanes, as if each were a rank.
func (p *ByRank) describeLanes(n *core.Node) error {
	switch lanes := *p.Lanes; {
	case lanes < 1 || lanes > mostLanes:
		return fmt.Errorf("lanes is %d; it must be from 1 to %d", lanes, mostLanes)
	case !p.Even:
		return errors.New("lanes keep the ranks in step, so they cannot have even=False. For validation, leave lanes out")
	case lanes%p.World != 0:
		return fmt.Errorf("%d lanes cannot be shared equally among %d ranks. Run on %s ranks, or start afresh with lanes "+
			"that are a multiple of every world_size that you may use", lanes, p.World, divisors(lanes))
	}
	p.share.World = *p.Lanes
	n.Ranks.Lanes = core.Lanes{Count: *p.Lanes, Rank: p.Rank, World: p.World, Apart: true}
	return nil
}

// divisors words those of n, as in "1, 2 or 4".
func divisors(n int64) string {
	var smaller []string
	for d := int64(1); d < n; d++ {
		if n%d == 0 {
			smaller = append(smaller, strconv.FormatInt(d, 10))
		}
	}
	if smaller == nil {
		return "1"
	}
	return fmt.Sprintf("%s or %d", strings.Join(smaller, ", "), n)
}
