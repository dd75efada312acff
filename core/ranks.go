package core

import (
	"cmp"
	"fmt"
)

// A RankShare is one rank's part of a dataset.
type RankShare struct {
	Rank, World int64
	Even        bool
	Then        *RankShare // Of this one, if a later step splits it again.
}

// Of returns how many of n elements are the rank's.
func (s RankShare) Of(n int64) int64 {
	if !s.Even && s.Rank < n%s.World {
		return n/s.World + 1
	}
	return n / s.World
}

// First returns where the rank's run begins, if each takes one run of n elements.
func (s RankShare) First(n int64) int64 {
	first := n / s.World * s.Rank
	if !s.Even {
		first += min(s.Rank, n%s.World)
	}
	return first
}

// A RankSplitter is an Op that keeps one rank's part. A running step asks Scope.Share, which knows its lane.
type RankSplitter interface{ RankShare() RankShare }

// Ranks is what the steps since split_by_rank have left of the ranks' likeness. Each string names
// the first step that ended one kind of it.
type Ranks struct {
	Split   bool
	Several bool  // There is more than one rank.
	Uneven  bool  // Some ranks are meant to have an element more.
	Endless bool  // No rank runs out.
	Mixed   bool  // Datasets are sampled from, so one may run out while the others go on.
	Batch   int64 // How many of the split's elements make one of this step's.
	Lanes   Lanes

	Unequal    string // The ranks may have different numbers of elements.
	PerRank    string // After as many elements, the ranks may stand at different positions.
	FixedWorld string // A position means something only among as many ranks.
}

// Elastic reports whether a position holds among any number of ranks.
func (r *Ranks) Elastic() bool { return r.Split && r.FixedWorld == "" }

func (r *Ranks) join(other *Ranks) {
	lanes := cmp.Or(r.Lanes, other.Lanes)
	lanes.Misuse = cmp.Or(lanes.Misuse, other.Lanes.Misuse)
	*r = Ranks{
		Lanes: lanes,
		Split: r.Split || other.Split, Several: r.Several || other.Several, Uneven: r.Uneven || other.Uneven,
		Endless: r.Endless && other.Endless, Mixed: r.Mixed || other.Mixed, Batch: max(r.Batch, other.Batch),
		Unequal: cmp.Or(r.Unequal, other.Unequal), PerRank: cmp.Or(r.PerRank, other.PerRank), FixedWorld: cmp.Or(r.FixedWorld, other.FixedWorld),
	}
}

// MustAgree reports whether the ranks are meant to have equal counts, but cannot know them beforehand.
func (r *Ranks) MustAgree() bool { return r.Several && !r.Uneven && r.Unequal != "" }

// warn is for a whole plan that runs without a gate, since a later step may be the cure.
func (r *Ranks) warn(notices *Notices) {
	if r.MustAgree() {
		notices.Warn(fmt.Sprintf("%s follows split_by_rank(), so the ranks may not have equal numbers of steps, and a "+
			"collective would then hang. They agree on their last step only through a process group of torch.distributed. "+
			"Without one, end the pipeline with .repeat().take(steps), or pass even=False if they need not be equal.", r.Unequal))
	}
}
