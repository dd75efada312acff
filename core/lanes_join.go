package core

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/core/traits"
)

// A laneJoin takes one element from each of a rank's lanes in turn, and ends at the first turn that
// finds its lane empty. A failed element does not use up a turn, since it takes no place in a batch.
//
// Its position is the count of the elements that all ranks together have taken, and then each lane's
// position. Those of other ranks' lanes are nil until states are merged.
type laneJoin struct {
	Lanes
	scope     *Scope
	node      *Node
	batchRows int

	lanes   []*Cursor
	streams []*lazyStream // Beneath the cursors.
	started bool

	dealt int64 // The count at which it was opened.
	first int   // The lane whose turn it then was.
	given int64 // Good elements since.
	ready []*Chunk
}

// openLanes opens a dataset once for each of the rank's lanes, and joins them.
func (s *Scope) openLanes(n *Node, at *Position) (Stream, error) {
	return s.Branch(func(s *Scope) (Stream, error) {
		j := &laneJoin{Lanes: n.Ranks.Lanes, scope: s, node: n, batchRows: s.BatchRows}
		if at.Read(&j.dealt) != nil || at != nil && int64(len(at.Inputs)) != j.Count {
			return nil, ErrPosition
		}
		own := int(j.PerRank())
		j.first = int((j.dealt%j.Count-j.Rank+j.World-1)/j.World) % own
		if own > 1 {
			s.DivideMemory(own)
			s.BatchRows = 0
		}
		calls := new(sync.Map)
		for i := range own {
			within, from := *s, at.Input(j.number(i))
			within.lane = &lane{int64(j.number(i)), calls}
			stream := &lazyStream{open: func() (Stream, error) { return j.open(&within, from, i == own-1) }}
			j.streams, j.lanes = append(j.streams, stream), append(j.lanes, NewCursor(stream, from))
		}
		return j, nil
	})
}

// number returns that of the rank's i-th lane among all.
func (j *laneJoin) number(i int) int { return int(j.Rank + int64(i)*j.World) }

func (j *laneJoin) open(s *Scope, at *Position, last bool) (Stream, error) {
	stream, err := s.Open(j.node, at)
	if err != nil {
		return nil, err
	}
	// After another global batch size, the rest may not divide among the ranks. Where they do not agree
	// on their last step, those that would have an element more leave it out.
	if spare := j.dealt % j.World; last && spare > 0 && j.Rank >= spare && j.node.Ranks.Unequal == "" {
		stream = &withoutLast{input: NewCursor(stream, at)}
	}
	if len(j.lanes) == 1 || j.node.Indexed {
		return stream, nil
	}
	return s.ReadAhead(stream, 0), nil
}

// start sets all lanes going, once the first has an element. By then that one has done what they
// would otherwise all do at once, such as counting files, or fixing the type of a function's results.
func (j *laneJoin) start() error {
	j.started = true
	if _, _, err := j.lanes[j.first].Peek(); err != nil || !j.scope.Ahead {
		return nil // The error comes again at the lane's turn.
	}
	for _, stream := range j.streams {
		if err := stream.start(); err != nil {
			return err
		}
	}
	return nil
}

func (j *laneJoin) turn() int { return int((int64(j.first) + j.given) % int64(len(j.lanes))) }

func (j *laneJoin) Next() (*Chunk, error) {
	if !j.started {
		if err := j.start(); err != nil {
			return nil, err
		}
	}
	if len(j.ready) == 0 {
		head, _, err := j.lanes[j.turn()].Peek()
		switch {
		case errors.Is(err, io.EOF):
			return nil, j.end()
		case err != nil:
			return nil, err
		case len(j.lanes) == 1 || head.Fault != nil:
			return j.passOn(head.Len())
		}
		j.gather(j.mostToGather(head))
	}
	return shift(&j.ready), nil
}

// passOn gives elements of the lane whose turn it is, without a copy.
func (j *laneJoin) passOn(most int) (*Chunk, error) {
	turn, points, given := j.turn(), j.points(), j.given
	c, err := j.lanes[turn].Take(most)
	if err != nil {
		return nil, err
	}
	mark, good := c.Mark, c.Fault == nil
	if good {
		j.given += int64(c.Len())
	}
	c.Mark = func(element int) *Position {
		reached := slices.Clone(points)
		if reached[turn] = mark.After(element); !good {
			return j.position(given, reached)
		}
		return j.position(given+int64(element)+1, reached)
	}
	return c, nil
}

// What one chunk may have where no batch size says. The count bounds the cost of building a position.
const mostJoinedRows, mostJoinedBytes = 1 << 14, 1 << 20

// mostToGather keeps chunks in step with batches, so that those need no second copy.
func (j *laneJoin) mostToGather(like *Chunk) int {
	if j.batchRows > 0 {
		return min(j.batchRows-int(j.given%int64(j.batchRows)), mostJoinedRows)
	}
	return min(mostJoinedBytes/(like.Size()/like.Len()+1)+1, mostJoinedRows)
}

// gather takes turns for as long as they fall on good elements that are in hand.
func (j *laneJoin) gather(most int) {
	own, turn, points, given := len(j.lanes), j.turn(), j.points(), j.given
	heads, marks, next, ends := make([]*Chunk, own), make([]Mark, own), make([]int, own), make([]int, own)
	current, _ := j.lanes[turn].Buffered()
	for i, lane := range j.lanes {
		heads[i] = current // No pick names a lane with nothing in hand.
		if head, used := lane.Buffered(); head != nil && head.Fault == nil {
			heads[i], marks[i], next[i], ends[i] = head, head.Mark, used, head.Len()
		}
	}
	var picks []column.Pick
	for ; next[turn] < ends[turn] && len(picks) < most; turn = (turn + 1) % own {
		picks = append(picks, column.PickOf(turn, next[turn]))
		next[turn]++
	}
	Gather(j.scope.Memory, heads, picks, func(element int) *Position {
		reached := slices.Clone(points)
		for _, p := range picks[max(element+1-own, 0) : element+1] {
			reached[p.Source()] = marks[p.Source()].After(p.Row())
		}
		return j.position(given+int64(element)+1, reached)
	}, func(c *Chunk) { j.ready = append(j.ready, c) })
	j.given += int64(len(picks))
	for i, lane := range j.lanes {
		if _, used := lane.Buffered(); next[i] > used {
			lane.Advance(next[i] - used)
		}
	}
}

func (j *laneJoin) points() []Point {
	points := make([]Point, len(j.lanes))
	for i, lane := range j.lanes {
		points[i] = lane.Point()
	}
	return points
}

func (j *laneJoin) position(given int64, points []Point) *Position {
	at := &Position{Counts: []int64{j.dealt + given*j.World}, Inputs: make([]*Position, j.Count)}
	for i, point := range points {
		at.Inputs[j.number(i)] = point.Position()
	}
	return at
}

// end returns what follows a lane's last element. It reads on in the others, far enough to tell whether
// over a twentieth of the rank's data goes unused, and to their ends if that fills a cache.
func (j *laneJoin) end() error {
	ended := j.number(j.turn())
	if j.node.Ranks.Endless && j.node.Length != 0 {
		return Errorf(DataError, "split_by_rank: lane %d of %d has nothing to repeat, so it cannot keep in step with the "+
			"others. Use fewer lanes, shuffle before split_by_rank(), or split after the step that drops elements.", ended, j.Count)
	}
	caches := slices.ContainsFunc(j.node.Steps(), func(n *Node) bool { return n.Traits.Flow == traits.Replay })
	unused, tolerated := int64(0), (j.dealt/j.World+j.given)/20+int64(len(j.lanes))
	for _, lane := range j.lanes {
		for caches || unused <= tolerated {
			head, used, err := lane.Peek()
			if err != nil {
				break
			}
			unused += int64(head.Len() - used)
			lane.Advance(head.Len() - used)
		}
	}
	if unused > tolerated {
		j.scope.Notices.Log(fmt.Sprintf("Lane %d of %d ran out of data, so this rank's other lanes ended with it, and left at "+
			"least %d elements unused. Shuffle before split_by_rank() to even the lanes out, or add .repeat() before "+
			"batch() and fix the number of steps.", ended, j.Count, unused))
	}
	return io.EOF
}

func (j *laneJoin) Close() {
	for _, lane := range j.lanes {
		lane.Close()
	}
	ReleaseAll(j.ready)
}

// withoutLast gives an element only once another is known to follow it.
type withoutLast struct{ input *Cursor }

func (w *withoutLast) Next() (*Chunk, error) {
	head, used, err := w.input.Peek()
	if err != nil {
		return nil, err
	}
	c, _ := w.input.Take(max(head.Len()-used-1, 1))
	if _, _, err := w.input.Peek(); errors.Is(err, io.EOF) {
		c.Release()
		return nil, err
	}
	return c, nil
}

func (w *withoutLast) Close() { w.input.Close() }
