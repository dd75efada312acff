package read

import (
	"math"
	"sort"
)

// mostOrderEntries bounds the files times the cycle's length, in proportion to which a recordOrder takes memory.
const mostOrderEntries = 1 << 22

// A row of a reader's index is a file's number and, beneath it, a record's.
const recordBits = 40

// A recordOrder tells which record an interleaver of pieces gives at any place.
//
// In each round, the interleaver gives every slot a turn. A piece of n records holds its slot for n + 1 rounds,
// since it takes a turn to find its end. So the order is phases, in which the same pieces take turns.
type recordOrder struct {
	starts []int64   // The first place of each phase.
	rows   [][]int64 // Those of its first round.
}

func newRecordOrder(pieces []filePart, cycle int) *recordOrder {
	o := new(recordOrder)
	slots := make([]filePart, min(cycle, len(pieces))) // What is left of each.
	free := make([]bool, len(slots))
	for i := range free {
		free[i] = true
	}
	for place := int64(0); ; {
		var rows []int64
		rounds := int64(math.MaxInt64)
		for i := range slots {
			if free[i] && len(pieces) > 0 {
				slots[i], pieces, free[i] = pieces[0], pieces[1:], false
			}
			if slot := slots[i]; !free[i] {
				if rounds = min(rounds, max(slot.end-slot.first, 1)); slot.first < slot.end {
					rows = append(rows, int64(slot.file)<<recordBits|slot.first)
				}
			}
		}
		if rounds == math.MaxInt64 {
			return o
		}
		if len(rows) > 0 {
			o.starts, o.rows, place = append(o.starts, place), append(o.rows, rows), place+rounds*int64(len(rows))
		}
		for i := range slots {
			if free[i] = slots[i].first == slots[i].end; !free[i] {
				slots[i].first += rounds
			}
		}
	}
}

// locate replaces places with rows.
func (o *recordOrder) locate(places []int64) {
	for i, place := range places {
		phase := sort.Search(len(o.starts), func(k int) bool { return o.starts[k] > place }) - 1
		rows, within := o.rows[phase], place-o.starts[phase]
		places[i] = rows[within%int64(len(rows))] + within/int64(len(rows))
	}
}
