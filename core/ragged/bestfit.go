package ragged

import (
	"container/heap"
	"slices"
)

// BestFit shares pieces among rows of a length, and returns the numbers of each row's pieces.
// Saved states depend on its result:
//
//  1. The longest piece is placed first, and among equals the earliest.
//  2. It joins the row with the least room that holds it, among equals the oldest, or opens one.
//  3. Rows come in the input's order of the pieces that opened them. In order of opening, a model
//     would see all the long documents and then all the short ones.
func BestFit(pieces []Piece, length int) [][]int {
	order := make([]uint64, len(pieces))
	for i := range pieces {
		order[i] = uint64(length-pieces[i].Len)<<32 | uint64(i)
	}
	slices.Sort(order)

	// Pieces only shrink, so a row that comes to hold the next one has less room than all that did
	// before. Those rows therefore form a stack, with the best on top.
	var roomy []openRow
	var tight openRows
	var counts []int // Of pieces, for each row.
	rowOf := make([]int, len(pieces))
	for _, entry := range order {
		piece := int(uint32(entry))
		n := pieces[piece].Len
		for len(tight) > 0 && tight[0].room >= n {
			roomy = append(roomy, tight.removeWidest())
		}
		if len(roomy) == 0 {
			roomy, counts = append(roomy, openRow{length, len(counts)}), append(counts, 0)
		}
		best := &roomy[len(roomy)-1]
		rowOf[piece] = best.row
		counts[best.row]++
		if best.room -= n; best.room < n {
			tight.add(*best)
			roomy = roomy[:len(roomy)-1]
		}
	}

	rows, members := make([][]int, len(counts)), make([]int, len(pieces))
	for row, n := range counts {
		rows[row], members = members[:0:n], members[n:]
	}
	for _, entry := range order {
		piece := int(uint32(entry))
		rows[rowOf[piece]] = append(rows[rowOf[piece]], piece)
	}
	inOrder := make([][]int, 0, len(rows))
	for piece, row := range rowOf {
		if rows[row][0] == piece {
			inOrder = append(inOrder, rows[row])
		}
	}
	return inOrder
}

type openRow struct{ room, row int }

// openRows is a heap with the most room on top, and among equals the newest row. It changes its
// own length, because heap.Push and heap.Pop would allocate for each row.
type openRows []openRow

func (o *openRows) add(next openRow) {
	if next.room > 0 {
		*o = append(*o, next)
		heap.Fix(o, len(*o)-1)
	}
}

func (o *openRows) removeWidest() openRow {
	widest := (*o)[0]
	heap.Pop(o)
	return widest
}

func (o *openRows) Len() int      { return len(*o) }
func (o *openRows) Swap(i, j int) { (*o)[i], (*o)[j] = (*o)[j], (*o)[i] }
func (o *openRows) Push(x any)    { *o = append(*o, x.(openRow)) }

func (o *openRows) Pop() any {
	*o = (*o)[:len(*o)-1]
	return nil
}

func (o *openRows) Less(i, j int) bool {
	a, b := (*o)[i], (*o)[j]
	return a.room > b.room || a.room == b.room && a.row > b.row
}
