package ops

import (
	"cmp"
	"fmt"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// Pack shares documents among rows of one length. It passes a failed element on as soon as it
// comes. Its position is a checkpoint: for "concat" before the document that begins the row being
// filled, with the count of its tokens in earlier rows, and for "best_fit" at the window's start.
type Pack struct {
	ragged.Packing
	Strategy string `json:"strategy"`
	Window   int64  `json:"window"`

	narrowed *core.Node // Stands in for the input that the plan gave, and reads only the one column.
}

// Describe implements core.Op.
func (p *Pack) Describe(n *core.Node) error {
	if err := p.Check(); err != nil {
		return err
	}
	strategy := p.Strategy
	switch {
	case p.Window < 1:
		return fmt.Errorf("window is %d; it must be 1 or more", p.Window)
	case strategy == "best_fit":
		strategy += fmt.Sprintf(", window=%d", p.Window)
	case strategy != "concat":
		return fmt.Errorf(`strategy is %q; it must be "concat" or "best_fit"`, strategy)
	}
	if n.Element != nil {
		packer, err := p.For(n.Element)
		if err != nil {
			return err
		}
		if n.Element = packer.Type; p.Column.Name() != "" {
			p.narrowed = narrow(n.Inputs[0], []string{p.Column.Name()})
			n.Inputs[0] = cmp.Or(p.narrowed, n.Inputs[0])
		}
	}
	if n.Depth = 0; n.Length > 0 {
		n.Length = core.UnknownLength
	}
	n.Identify("%s, %d, %s, eos=%s, pad=%d, segments=%t, labels=%t",
		p.Column, p.Length, strategy, optional(p.EOS), p.Pad, p.Segments, p.Labels)
	return nil
}

// Free implements core.Freer.
func (p *Pack) Free() {
	if p.narrowed != nil {
		p.narrowed.Release()
	}
}

// Open implements core.Op.
func (p *Pack) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	run := &packRun{Pack: p, scope: s, held: s.Reserve()}
	if run.replay, err = replayFrom(at); err != nil || p.Strategy == "best_fit" && run.within > 0 {
		return nil, core.ErrPosition
	}
	if s.Optimize {
		run.batchRows = s.BatchRows
	}
	s.BatchRows = 0
	packerFor := perType(s, run.adopt)
	// A loan keeps the last window while the next one fills, as only reading ahead may.
	if from := s.Node.Inputs[0]; s.Optimize && s.Ahead && p.Strategy == "concat" && from.Element != nil && from.Depth == 0 {
		packer, err := packerFor(from.Element)
		if err != nil {
			return nil, err
		}
		s.Borrower = core.Borrower{From: from, Lists: func(rows *column.Column) (column.Column, bool) {
			if rows.Type != from.Element {
				return column.Column{}, false
			}
			documents, err := packer.Documents(s.Memory, rows)
			if err != nil {
				return column.Column{}, false
			}
			return documents, true
		}}
	}
	input, err := s.OpenInput(at.Input(0))
	if err != nil {
		return nil, err
	}
	run.advance, run.used = run.concatenate, run.within
	if p.Strategy == "best_fit" {
		// The next window is read while this one is written, or all that follows would stall.
		run.advance, input = run.fitWindow, s.ReadAhead(input, int(p.Window))
	}
	run.input = core.NewCursor(screened(s, input, func(rows *column.Column) (column.Column, error) {
		packer, err := packerFor(rows.Type)
		if err != nil {
			return column.Column{}, err
		}
		return packer.Documents(s.Memory, rows)
	}), at.Input(0))
	return s.Start(s.NativeWork(run.feed, run.close)), nil
}

// A packRun decides which pieces make each row, and deals out the jobs that copy them.
type packRun struct {
	*Pack
	replay
	scope     *core.Scope
	input     *core.Cursor
	advance   func() error // Reads some input, and may add to ready.
	packer    *ragged.Packer
	held      core.Reservation
	batchRows int
	jobRows   int

	pieces  []ragged.Piece // In no row yet.
	tags    []core.Tag     // For each of them that may begin a row, that row's tag.
	origins []core.Origin  // concat: of each document in pieces.
	filled  int            // concat: the tokens in pieces.
	used    int64          // concat: the next document's tokens so far. best_fit: the window's inputs.

	ready []packedRow
	dealt int
	err   error // Follows ready.
}

// A packedRow is a row that is yet to be written, or a failed element.
type packedRow struct {
	pieces []ragged.Piece
	tag    core.Tag
	more   []core.Origin // Of its documents after the first.
	fault  *core.Error
	after  checkpoint
}

// adopt returns the packer for a type of element. The first one settles the rows' type.
func (r *packRun) adopt(t *column.Type) (*ragged.Packer, error) {
	packer, err := r.For(t)
	switch {
	case err != nil:
		return nil, err
	case r.packer == nil:
		if int64(packer.RowBytes()) > r.scope.MemoryLimit/4/int64(max(r.batchRows, 1)) {
			r.batchRows = 0
		}
		r.packer, r.jobRows = packer, rowsToCopy(packer.RowBytes(), regroupBytes, r.batchRows)
	case packer.Type != r.packer.Type:
		return nil, fmt.Errorf("some documents hold %s and others %s. Cast them to one type first",
			r.packer.Type.Fields[0].Type.Elem, packer.Type.Fields[0].Type.Elem)
	}
	return packer, nil
}

// put queues an output, unless it came before the restore. If next is not nil, the step can begin
// again there afterwards.
func (r *packRun) put(row packedRow, next *checkpoint) {
	fresh := r.give()
	if next != nil {
		r.checkpoint = *next
	}
	if row.after = r.checkpoint; fresh {
		r.ready = append(r.ready, row)
	} else {
		ragged.Release(row.pieces)
	}
}

// wanted returns how many rows the next job takes at most.
func (r *packRun) wanted() int {
	if r.packer == nil {
		return 1
	}
	return r.jobRows - r.dealt%r.jobRows
}

func (r *packRun) feed() (core.Job, error) {
	// A job that is one whole batch is handed over without another copy, and its rows are of no use
	// to the consumer any sooner. Otherwise no row waits for input.
	n := 0
	for {
		for n < min(len(r.ready), r.wanted()) && r.ready[n].fault == nil {
			n++
		}
		if r.err != nil || n < len(r.ready) || n == r.wanted() {
			break
		}
		if head, _ := r.input.Buffered(); n > 0 && head == nil && r.jobRows != r.batchRows {
			break
		}
		r.err = r.advance()
	}
	if len(r.ready) == 0 {
		return nil, r.ending(r.err)
	}
	if n > 0 && int64(r.packer.RowBytes()) > r.scope.MemoryLimit {
		return nil, core.Errorf(core.MemoryError, "pack: one row takes %s, over the memory limit of %s. Use a smaller "+
			"length, or raise memory_limit.", tune.FormatBytes(int64(r.packer.RowBytes())), tune.FormatBytes(r.scope.MemoryLimit))
	}
	rows := r.ready[:max(n, 1)]
	if r.ready, r.dealt = r.ready[len(rows):], r.dealt+n; len(r.ready) == 0 {
		r.ready = make([]packedRow, 0, len(rows))
	}
	return func(emit core.Emit) error {
		emit(r.write(rows))
		return nil
	}, nil
}

// write consumes rows, or one failed element.
func (r *packRun) write(rows []packedRow) *core.Chunk {
	defer releaseRows(rows)
	out := &core.Chunk{Mark: func(i int) *core.Position { return rows[i].after.position() }}
	if out.Fault = rows[0].fault; out.Fault != nil {
		out.Lead = rows[0].tag
		return out
	}
	var tags []core.Tag
	out.Data = r.packer.Write(r.scope.Memory, len(rows), func(i int) []ragged.Piece { return rows[i].pieces })
	out.Tags, tags = core.MakeTags(r.scope.Memory, len(rows))
	for i := range rows {
		tags[i] = rows[i].tag
	}
	out.Tags = core.Blend(r.scope.Memory, out.Tags, func(i int) []core.Origin { return rows[i].more })
	return out
}

// releaseRows leaves only the checkpoints, which a mark may keep.
func releaseRows(rows []packedRow) {
	for i := range rows {
		ragged.Release(rows[i].pieces)
		rows[i].pieces, rows[i].more = nil, nil
	}
}

func (r *packRun) close() {
	r.input.Close()
	r.held.Clear()
	ragged.Release(r.pieces)
	releaseRows(r.ready)
}
