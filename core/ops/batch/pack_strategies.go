package batch

import (
	"errors"
	"io"

	"headrace/core"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// cut adds a piece of a document to those in hand.
func (r *packRun) cut(documents *core.Chunk, row, first, n int) {
	if r.filled == 0 {
		r.tags = append(r.tags, documents.Tag(row).Derived(uint64(first)))
	}
	r.pieces = append(r.pieces, r.packer.Cut(documents, row, first, n))
}

// concatenate lays the documents in hand end to end, until they or a job's rows are done.
func (r *packRun) concatenate() error {
	head, row, err := r.input.Peek()
	switch {
	case errors.Is(err, io.EOF) && r.filled > 0:
		r.endRow()
		return err
	case err != nil:
		return err
	case head.Fault != nil:
		failed := packedRow{tag: head.Lead, fault: head.Fault}
		if r.input.Advance(1); r.filled > 0 {
			r.put(failed, nil)
		} else {
			r.put(failed, &checkpoint{start: r.input.Point()})
		}
		return nil
	}
	if r.used > 0 && r.used >= int64(r.packer.Count(head, row)) {
		return core.ErrPosition
	}
	for rows, wanted := head.Len(), r.wanted(); row < rows && len(r.ready) < wanted; {
		n, ended, used := r.packer.Reach(head, row, int(r.used), r.Length-r.filled)
		if n > 0 {
			r.cut(head, row, int(r.used), n)
			r.trace(head, row, row+ended+min(used, 1))
		}
		if r.filled, r.used, row = r.filled+n, int64(used), row+ended; ended > 0 {
			r.input.Advance(ended)
		}
		if r.filled == r.Length {
			r.endRow()
		}
	}
	return nil
}

// trace notes the origins of a piece, which may run through several documents.
func (r *packRun) trace(documents *core.Chunk, first, end int) {
	for row, tag := range documents.Examples()[first:end] {
		if r.packer.Count(documents, first+row) > 0 {
			r.origins = append(r.origins, tag.Origin)
		}
	}
}

func (r *packRun) endRow() {
	r.put(packedRow{pieces: r.pieces, tag: r.tags[0], more: r.origins[1:]}, &checkpoint{start: r.input.Point(), within: r.used})
	r.pieces, r.tags, r.origins, r.filled = r.pieces[:0], r.tags[:0], r.origins[:0], 0
}

// pieceBytes is about what it takes to keep track of one piece of a window.
const pieceBytes = 184

// fitWindow adds the next documents to the window, and shares it among rows once it is whole.
func (r *packRun) fitWindow() error {
	if r.used == 0 {
		r.held.Clear()
	}
	c, err := r.input.Take(int(r.Window - r.used))
	if errors.Is(err, io.EOF) {
		r.endWindow()
	}
	if err != nil {
		return err
	}
	defer c.Release()
	if c.Fault != nil {
		r.put(packedRow{tag: c.Lead, fault: c.Fault}, nil)
	} else if !r.held.Grow(c.Size() + pieceBytes*(c.Len()+r.packer.Tokens(c)/r.Length)) {
		n := r.used + int64(c.Len())
		return core.Errorf(core.MemoryError, "pack: its window passed the memory limit of %s at %d documents. Use "+
			"window=%d or less, or raise memory_limit.", tune.FormatBytes(r.scope.MemoryLimit), n, r.held.Fits(n))
	}
	for row := range c.Data.Len {
		count := r.packer.Count(c, row)
		if r.Truncate {
			count = min(count, r.Length)
		}
		for first := 0; first < count; first += r.Length {
			r.cut(c, row, first, min(count-first, r.Length))
		}
	}
	if r.used += int64(c.Len()); r.used == r.Window {
		r.endWindow()
	}
	return nil
}

func (r *packRun) endWindow() {
	rows := ragged.BestFit(r.pieces, r.Length)
	var placed []ragged.Piece
	var origins []core.Origin
	for i, members := range rows {
		placed, origins = placed[:0], origins[:0]
		for _, piece := range members {
			placed, origins = append(placed, r.pieces[piece]), append(origins, r.tags[piece].Origin)
		}
		var next *checkpoint
		if i == len(rows)-1 {
			next = &checkpoint{start: r.input.Point()}
		}
		r.put(packedRow{pieces: placed, tag: r.tags[members[0]], more: origins[1:]}, next)
	}
	r.settle(r.input.Point(), 0)
	r.pieces, r.tags, r.used = r.pieces[:0], r.tags[:0], 0
}
