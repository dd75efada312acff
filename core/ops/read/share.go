package read

import (
	"math"
	"slices"

	"headrace/core"
	"headrace/core/ops"
)

// openShare reads one run of the epoch's records. The run is interleaved as the files would be, but the
// position is a count: all the lengths are known, so the interleaver's own follows from that.
func (f *Files) openShare(s *core.Scope, at *core.Position) (core.Stream, error) {
	share := s.RankShare
	if err := f.count(s, *share, false); err != nil {
		return nil, err
	}
	first, total := int64(0), f.Records()
	for ; share.Then != nil; share = share.Then {
		first, total = first+share.First(total), share.Of(total)
	}
	var dealt int64
	if at.Read(&dealt) != nil || dealt > total {
		return nil, core.ErrPosition
	}
	own, done := core.StreamOf(), core.RankShare{Rank: share.Rank, World: share.World}.Of(dealt)
	if done < share.Of(total) {
		pieces := f.run(s, first+share.First(total), share.Of(total))
		var err error
		own, err = f.interleave(s, len(pieces), nil, interleavedPosition(pieces, min(f.cycle(), len(pieces)), done),
			func(s *core.Scope, piece, cycle int, at *core.Position) (core.Stream, error) {
				return f.readPiece(s, pieces[piece], cycle, at)
			})
		if err != nil {
			return nil, err
		}
	}
	return ops.WithoutLost(ops.MarkDealt(s, own, *share, dealt, total)), nil
}

// run returns the pieces of parts that hold n of the epoch's records, from first on.
func (f *Files) run(s *core.Scope, first, n int64) (pieces []filePart) {
	order := ops.Consecutive(0, len(f.parts))
	if locate := f.order(s); locate != nil {
		locate(order)
	}
	for _, number := range order {
		piece := f.counted(f.parts[number])
		passed := min(first, piece.end-piece.first)
		first, piece.first = first-passed, piece.first+passed
		if piece.end = min(piece.end, piece.first+n); piece.first < piece.end {
			pieces, n = append(pieces, piece), n-(piece.end-piece.first)
		}
	}
	return pieces
}

// interleavedPosition returns the position of an interleaver of pieces after some of their records. That of
// each piece is the count of its records so far.
func interleavedPosition(pieces []filePart, cycle int, records int64) *core.Position {
	if records == 0 {
		return nil
	}
	const empty = -1
	slots, left := slices.Repeat([]int{empty}, cycle), make([]int64, cycle)
	taken, turn := 0, -1
	for records > 0 {
		if turn = (turn + 1) % cycle; turn == 0 {
			// Pass over the whole rounds in which no piece begins or ends.
			rounds, open := int64(math.MaxInt64), int64(0)
			for slot, piece := range slots {
				if piece != empty || taken < len(pieces) {
					rounds, open = min(rounds, left[slot]), open+1
				}
			}
			rounds = min(rounds, (records-1)/open)
			for slot := range slots {
				left[slot] = max(left[slot]-rounds, 0)
			}
			records -= rounds * open
		}
		if slots[turn] == empty && taken < len(pieces) {
			slots[turn], left[turn] = taken, pieces[taken].end-pieces[taken].first
			taken++
		}
		if left[turn] == 0 {
			slots[turn] = empty
		} else {
			left[turn]--
			records--
		}
	}
	at, oldest := core.At(nil, int64(turn), 1, int64(taken)), taken
	for slot, piece := range slots {
		if piece != empty {
			at.Counts, oldest = append(at.Counts, int64(slot), int64(piece)), min(oldest, piece)
			at.Inputs = append(at.Inputs, &core.Position{Counts: []int64{pieces[piece].end - pieces[piece].first - left[slot]}})
		}
	}
	at.Inputs[0] = &core.Position{Counts: []int64{int64(oldest)}}
	return at
}
