package core

import (
	"context"
	"math"
	"sync"

	"headrace/core/random"
	"headrace/core/traits"
	"headrace/core/tune"
)

// Lanes says how split_by_rank(lanes=) has dealt a dataset. It is zero for one without lanes.
//
//  1. Rank r of W has the lanes r, r + W, r + 2W and so on.
//  2. While lanes are apart, a node describes any one of them, and is opened once for each of the rank's.
//     Nothing that a lane gives, and none of its positions, depends on W.
//  3. The first batch step joins them, or else the end of the plan does. The rank takes one element from
//     each in turn, so the ranks together deal out one global order: lane 0, 1, 2 and so on, round by round.
type Lanes struct {
	Count       int64
	Rank, World int64
	Apart       bool
	Misuse      string // Why the plan cannot give the same global batches in every world, if it cannot.
}

// PerRank returns how many lanes a rank has.
func (l *Lanes) PerRank() int64 { return l.Count / l.World }

// RankLength returns the length of the dataset as a rank sees it. While lanes are apart, Length is that of one.
func (p *Properties) RankLength() int64 {
	lanes := &p.Ranks.Lanes
	switch {
	case !lanes.Apart || p.Length <= 0:
		return p.Length
	case p.Length > math.MaxInt64/lanes.PerRank():
		return UnknownLength
	}
	return p.Length * lanes.PerRank()
}

// joinLanes gives a batch step the properties of its joined input, before it is described.
func (n *Node) joinLanes() {
	if n.Traits.Flow == traits.Batch {
		n.Length = n.RankLength()
		n.Ranks.Lanes.Apart = false
	}
}

// PartLanes records that the step's draws, which each lane makes for itself, decide how many elements it has.
func (n *Node) PartLanes() {
	if n.Ranks.Lanes.Apart && n.Ranks.Unequal == "" {
		n.Ranks.Unequal = n.Name
	}
}

// A lane is the one that a scope is open in.
type lane struct {
	number int64
	calls  *sync.Map // The *callLimit of each node, which all of the rank's lanes share.
}

// Lane returns the number of the lane whose elements the step gives, if they are one lane's.
func (s *Scope) Lane() (number int64, inLane bool) {
	if s.lane == nil || !s.Node.Ranks.Lanes.Apart {
		return 0, false
	}
	return s.lane.number, true
}

// Share returns what a step that is a RankSplitter keeps: the rank's part, or that of the scope's lane.
func (s *Scope) Share() RankShare {
	share := s.Node.Op.(RankSplitter).RankShare()
	if number, inLane := s.Lane(); inLane {
		share.Rank = number
	}
	return share
}

// PerLane returns a seed as it is or, in a lane, one of that lane's own.
func (s *Scope) PerLane(seed uint64) uint64 {
	if number, inLane := s.Lane(); inLane {
		return random.Hash(seed, uint64(number))
	}
	return seed
}

// JoinsUnequalLanes reports whether a batch step must leave out a short last batch. A rank cannot
// know that another's lane has ended, so only whole batches are the same in every world.
func (s *Scope) JoinsUnequalLanes() bool {
	input := &s.Node.Inputs[0].Ranks
	return s.lane == nil && input.Lanes.Apart && input.Unequal != ""
}

// A callLimit counts the calls of one function that are running in any lane.
type callLimit struct {
	mu      sync.Mutex
	running int
	freed   chan struct{} // Closed when one ends, if somebody waits for that.
}

// BeginCall waits until fewer than most calls of the step's function are running in all of the rank's
// lanes together. end must follow the call.
func (s *Scope) BeginCall(most int) (end func(), _ error) {
	if s.lane == nil {
		return func() {}, nil
	}
	shared, _ := s.lane.calls.LoadOrStore(s.Node, &callLimit{})
	limit := shared.(*callLimit)
	defer s.Stage.WaitedSince(tune.Now())
	for freed := limit.enter(most); freed != nil; freed = limit.enter(most) {
		select {
		case <-freed:
		case <-s.Context.Done():
			return nil, context.Cause(s.Context)
		}
	}
	return limit.leave, nil
}

// enter counts a call and returns nil, or returns what to wait for before trying again.
func (l *callLimit) enter(most int) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running < most {
		l.running++
		return nil
	}
	if l.freed == nil {
		l.freed = make(chan struct{})
	}
	return l.freed
}

func (l *callLimit) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running--; l.freed != nil {
		close(l.freed)
		l.freed = nil
	}
}
