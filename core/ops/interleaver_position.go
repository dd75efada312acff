package ops

import (
	"cmp"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
)

// An interleaveSnapshot is an interleaver just before it draws a chunk. No substream opens or ends within one.
type interleaveSnapshot struct {
	turn, used, block int
	taken             int64
	input             core.Point // Before the oldest open element. An interleaver that draws has one.
	slots             []slotSnapshot
}

type slotSnapshot struct {
	slot   int
	number int64
	point  core.Point
	head   core.Mark
}

func (v *interleaver) snapshot() *interleaveSnapshot {
	s := &interleaveSnapshot{turn: v.turn, used: v.used, block: v.block, taken: v.taken}
	s.slots = make([]slotSnapshot, 0, v.open)
	oldest := v.taken
	for i, open := range v.slots {
		if open == nil {
			continue
		}
		slot := slotSnapshot{slot: i, number: open.number, point: open.Point()}
		if head, _ := open.Buffered(); head != nil {
			slot.head = head.Mark
		}
		s.slots = append(s.slots, slot)
		if open.number < oldest {
			oldest, s.input = open.number, open.before
		}
	}
	return s
}

// after returns the position once n picks have been drawn from the slots' heads.
func (s *interleaveSnapshot) after(n int, pick func(int) column.Pick) *core.Position {
	turn, used := s.turn, s.used
	lastRow := make([]int, s.slots[len(s.slots)-1].slot+1) // Plus one.
	for k := range n {
		p := pick(k)
		if p.Source() != turn || used == s.block {
			turn, used = p.Source(), 0
		}
		used++
		lastRow[turn] = p.Row() + 1
	}
	at := core.At(s.input.Position(), int64(turn), int64(used), s.taken)
	for _, slot := range s.slots {
		if row := lastRow[slot.slot]; row > 0 {
			slot.point = slot.head.After(row - 1)
		}
		at.Counts = append(at.Counts, int64(slot.slot), slot.number)
		at.Inputs = append(at.Inputs, slot.point.Position())
	}
	return at
}

// A savedSubstream is a slot that was open when a position was taken.
type savedSubstream struct {
	slot, number int64
	at           *core.Position
}

// restore reads a position, and returns its substreams, oldest first.
func (v *interleaver) restore(at *core.Position) ([]savedSubstream, error) {
	if at == nil {
		return nil, nil
	}
	var turn, used int64
	saved := make([]savedSubstream, max(len(at.Inputs)-1, 0))
	counts := []*int64{&turn, &used, &v.taken}
	for i := range saved {
		saved[i].at = at.Input(i + 1)
		counts = append(counts, &saved[i].slot, &saved[i].number)
	}
	if at.Read(counts...) != nil || turn >= int64(len(v.slots)) || used > int64(v.block) {
		return nil, core.ErrPosition
	}
	v.turn, v.used = int(turn), int(used)
	slices.SortFunc(saved, func(a, b savedSubstream) int { return cmp.Compare(a.number, b.number) })
	for _, s := range saved {
		if s.slot >= int64(len(v.slots)) || s.number >= v.taken || slices.Contains(v.restoredInto, int(s.slot)) {
			return nil, core.ErrPosition
		}
		v.restoredInto = append(v.restoredInto, int(s.slot))
	}
	return saved, nil
}
