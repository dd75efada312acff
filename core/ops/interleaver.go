package ops

import (
	"errors"
	"fmt"
	"io"
	"math"

	"headrace/arrowio/column"
	"headrace/core"
)

// An interleaver takes blocks in turn from the streams that the elements of its input stand for, in
// tf.data's order. It serves interleave, and every reader of files.
//
// Its position's counts are: the slot whose turn it is; how much of its block it has given; how many
// Input elements have been taken; and for each open slot, its number and its element's. Its inputs
// are the position of the input before the oldest open element, then that of each open slot.
type interleaver struct {
	scope        *core.Scope
	source       *substreamOpener
	slots        []*substream
	block        int
	turn, used   int
	taken        int64
	open         int
	inputEnded   bool
	restoredInto []int // The slots of the substreams that are still to be restored, oldest first.
}

// A Substream is the stream of one input element.
type substream struct {
	*core.Cursor
	number int64
	before core.Point // Of the input, before the element.
}

// InterleaveSpec says what to interleave. input is opened at the position that it is given.
type InterleaveSpec struct {
	Cycle, Block int
	Ahead        int // How many substreams to open before their turn; -1 opens each only in its turn.
	Input        func(at *core.Position) (core.Stream, error)
	Substream    func(element *core.Chunk, at *core.Position) (core.Stream, error) // Consumes element.
}

// OpenInterleaver returns the stream that takes blocks in turn from the substreams of spec.
func OpenInterleaver(s *core.Scope, spec InterleaveSpec, at *core.Position) (core.Stream, error) {
	w := &interleaver{scope: s, slots: make([]*substream, spec.Cycle), block: spec.Block}
	restored, err := w.restore(at)
	if err != nil {
		return nil, err
	}
	input, err := spec.Input(at.Input(0))
	if err != nil {
		return nil, err
	}
	w.source = newSubstreamOpener(s, spec, core.NewCursor(input, at.Input(0)), restored, w.taken)
	return w, nil
}

func (v *interleaver) Next() (*core.Chunk, error) {
	for ; len(v.restoredInto) > 0; v.restoredInto = v.restoredInto[1:] {
		if err := v.fill(v.restoredInto[0]); err != nil {
			return nil, err
		} else if v.inputEnded {
			return nil, core.ErrPosition
		}
	}
	for !v.inputEnded || v.open > 0 {
		if v.used == v.block {
			v.passTurn()
		}
		if v.slots[v.turn] == nil && !v.inputEnded {
			if err := v.fill(v.turn); err != nil {
				return nil, err
			}
		}
		if current := v.slots[v.turn]; current != nil {
			_, _, err := current.Peek()
			if err == nil {
				return v.draw(), nil
			} else if !errors.Is(err, io.EOF) {
				return nil, err
			}
			v.source.finish(current)
			v.slots[v.turn] = nil
			v.open--
		}
		v.passTurn()
	}
	return nil, io.EOF
}

func (v *interleaver) passTurn() { v.turn, v.used = (v.turn+1)%len(v.slots), 0 }

func (v *interleaver) fill(slot int) error {
	next, err := v.source.next()
	if v.inputEnded = errors.Is(err, io.EOF); err != nil {
		if v.inputEnded {
			return nil
		}
		return err
	}
	v.slots[slot] = next
	v.open++
	v.taken = max(v.taken, next.number+1)
	return nil
}

// mostInterleaved bounds the elements of one chunk, and so the cost of building one of its positions.
const mostInterleaved = 1 << 14

// draw returns the next elements, for as long as they are in hand. The current slot has one.
func (v *interleaver) draw() *core.Chunk {
	from := v.snapshot()
	current := v.slots[v.turn]
	head, first := current.Buffered()
	alone := len(v.slots) == 1 || v.open == 1 && v.inputEnded
	if alone || head.Whole() || (head.Data.SizeOf(first, first+1)+core.TagBytes)*min(v.block, 1<<20) >= core.LargeElement {
		most := v.block - v.used
		if alone {
			most = math.MaxInt
		}
		c, _ := current.Take(most)
		v.used = (v.used+c.Len()-1)%v.block + 1
		c.Mark = func(i int) *core.Position {
			return from.after(i+1, func(k int) column.Pick { return column.PickOf(from.turn, first+k) })
		}
		return c
	}

	heads, next := make([]*core.Chunk, len(v.slots)), make([]int, len(v.slots))
	for i, slot := range v.slots {
		if heads[i] = head; slot != nil {
			if c, first := slot.Buffered(); c != nil && !c.Whole() && c.Data.Type == head.Data.Type {
				heads[i], next[i] = c, first
				continue
			}
		}
		next[i] = math.MaxInt
	}
	var picks []column.Pick
	for turn, used := v.turn, v.used; len(picks) < mostInterleaved; {
		if used == v.block || v.slots[turn] == nil && v.inputEnded {
			turn, used = (turn+1)%len(v.slots), 0
			continue
		}
		if next[turn] >= heads[turn].Len() || heads[turn].Len() == 1 && heads[turn].Size() >= core.LargeElement {
			break
		}
		picks = append(picks, column.PickOf(turn, next[turn]))
		next[turn]++
		used++
		v.turn, v.used = turn, used
	}
	var out *core.Chunk
	mark := func(i int) *core.Position { return from.after(i+1, func(k int) column.Pick { return picks[k] }) }
	core.Gather(v.scope.Memory, heads, picks, mark, func(c *core.Chunk) { out = c })
	for i, slot := range v.slots {
		if next[i] != math.MaxInt {
			if _, first := slot.Buffered(); next[i] > first {
				slot.Advance(next[i] - first)
			}
		}
	}
	return out
}

func (v *interleaver) Close() {
	for _, slot := range v.slots {
		if slot != nil {
			slot.Close()
		}
	}
	v.source.close()
}

// mostCycle bounds the streams that one interleaver holds open.
const mostCycle = 1 << 16

// CheckCycle checks a cycle_length.
func CheckCycle(cycle int) error {
	if cycle < 1 || cycle > mostCycle {
		return fmt.Errorf("cycle_length is %d; it must be a number from 1 to %d. It decides the order, "+
			"so it cannot be tuned", cycle, mostCycle)
	}
	return nil
}
