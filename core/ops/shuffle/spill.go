package shuffle

import (
	"encoding/binary"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/tune"
)

// A spill holds a window that does not fit in memory on a local disk, from where its elements are fetched in any order.
//
// One file has the elements, and another the offset of each, in 8 bytes, and then the end. An element is
//
//	the number of its form   its Lead, if it travels whole   its count of rows, its data and its tags, unless it has failed
type spill struct {
	scope             *core.Scope
	elements, offsets *storage.ScratchFile
	files             *storage.OpenFiles
	forms             []form
	numbers           map[form]int
	len, largest      int64
}

// A form is what elements share that can be put in one chunk.
type form struct {
	data, tags       *column.Type
	depth, hostBytes int
	fault            *core.Error
}

func (f *form) whole() bool { return f.depth > 0 || f.fault != nil }

func newSpill(s *core.Scope) (_ *spill, err error) {
	p := &spill{scope: s, numbers: map[form]int{}}
	if p.elements, err = storage.NewScratchFile(); err != nil {
		return nil, p.explain(err)
	}
	if p.offsets, err = storage.NewScratchFile(); err != nil {
		p.elements.Close()
		return nil, p.explain(err)
	}
	p.offsets.WriteNumber(0)
	s.Notices.Log(fmt.Sprintf("shuffle: its input cannot be read by index, and does not fit the memory limit of %s, so it is written "+
		"to a temporary file in %s for each pass.", tune.FormatBytes(s.MemoryLimit), storage.ScratchFolder()))
	return p, nil
}

func (p *spill) explain(err error) error {
	if err == nil {
		return nil
	}
	return core.Errorf(core.MemoryError, "shuffle: its input does not fit the memory limit of %s, and at %d elements it cannot be kept in %s "+
		"either: %s. Set TMPDIR to a folder with room, pass buffer_size, or shuffle before the step that enlarges the elements.",
		tune.FormatBytes(p.scope.MemoryLimit), p.len, storage.ScratchFolder(), err)
}

// add borrows a chunk.
func (p *spill) add(c *core.Chunk) error {
	f := form{c.Data.Type, c.Tags.Type, c.Depth, c.HostBytes, c.Fault}
	number, known := p.numbers[f]
	if !known {
		number, p.numbers[f], p.forms = len(p.forms), len(p.forms), append(p.forms, f)
	}
	for i := range c.Len() {
		start, w := p.elements.Size(), p.elements
		if w.WriteCount(number); !c.Whole() {
			writeRows(w, &c.Data, i, i+1)
			writeRows(w, &c.Tags, i, i+1)
		} else {
			w.WriteNumber(c.Lead.Key)
			if w.WriteNumber(uint64(c.Lead.Origin)); c.Fault == nil {
				for _, rows := range []*column.Column{&c.Data, &c.Tags} {
					w.WriteCount(rows.Len)
					writeRows(w, rows, 0, rows.Len)
				}
			}
		}
		p.offsets.WriteNumber(uint64(w.Size()))
		p.len, p.largest = p.len+1, max(p.largest, w.Size()-start)
	}
	if err := p.elements.Err(); err != nil {
		return p.explain(err)
	}
	return p.explain(p.offsets.Err())
}

// finish returns the table of the elements, to which no more can be added.
func (p *spill) finish() (core.Table, error) {
	files := make([]storage.File, 2)
	for i, scratch := range []*storage.ScratchFile{p.elements, p.offsets} {
		var err error
		if files[i], err = scratch.Finish(); err != nil {
			return core.Table{}, p.explain(err)
		}
	}
	p.files = storage.NewOpenFiles(p.scope.Context, p.scope.Memory, files)
	t := core.Table{Fetch: p.fetch, RowBytes: int(p.elements.Size() / p.len)}
	if t.Waits = t.RowBytes >= core.LargeElement; p.largest > max(8*int64(t.RowBytes), p.scope.JobBytes()/4) {
		t.SizeOf = func(row int64) int {
			_, size, _ := p.find([]int64{row})
			return size
		}
	}
	return t, nil
}

const elementsFile, offsetsFile = 0, 1

// find returns the offset and the end of each of some elements, and their size in all.
func (p *spill) find(rows []int64) (bounds [][2]int64, size int, _ error) {
	stored, reads := make([]byte, 16*len(rows)), make([]storage.Read, len(rows))
	for i, row := range rows {
		reads[i] = storage.Read{File: offsetsFile, Offset: 8 * row, Into: stored[16*i:][:16]}
	}
	if err := p.readAll(reads); err != nil {
		return nil, 0, err
	}
	bounds = make([][2]int64, len(rows))
	for i, read := range reads {
		bounds[i] = [2]int64{int64(binary.LittleEndian.Uint64(read.Into)), int64(binary.LittleEndian.Uint64(read.Into[8:]))}
		size += int(bounds[i][1] - bounds[i][0])
	}
	return bounds, size, nil
}

func (p *spill) readAll(reads []storage.Read) error {
	p.files.ReadAll(reads)
	if i := slices.IndexFunc(reads, func(r storage.Read) bool { return r.Err != nil }); i >= 0 {
		return reads[i].Err
	}
	return nil
}

func (p *spill) fetch(rows []int64, emit core.Emit) {
	bounds, size, err := p.find(rows)
	buffer, reads := p.scope.Memory.Alloc(size), make([]storage.Read, len(bounds))
	defer buffer.Release()
	rest := buffer.Bytes
	for i, b := range bounds {
		reads[i], rest = storage.Read{File: elementsFile, Offset: b[0], Into: rest[:b[1]-b[0]]}, rest[b[1]-b[0]:]
	}
	if err == nil {
		err = p.readAll(reads)
	}
	if err != nil {
		fault := &core.Error{Kind: core.DataError, Outage: true, Message: fmt.Sprintf("shuffle: its temporary file in %s: %s.", storage.ScratchFolder(), err)}
		if p.scope.Context.Err() != nil {
			fault = core.ErrClosed
		}
		for range rows {
			emit(&core.Chunk{Fault: fault})
		}
		return
	}
	for in := spilledBytes(buffer.Bytes); len(in) > 0; {
		emit(p.nextChunk(&in))
	}
}

// nextChunk takes as many elements as can be one chunk.
func (p *spill) nextChunk(in *spilledBytes) *core.Chunk {
	number := in.count()
	f := &p.forms[number]
	c := &core.Chunk{Depth: f.depth, HostBytes: f.hostBytes, Fault: f.fault}
	if f.whole() {
		c.Lead = core.Tag{Key: in.number(), Origin: core.Origin(in.number())}
	}
	if f.fault != nil {
		return c
	}
	data, tags := newRowsBuilder(f.data), newRowsBuilder(f.tags)
	if f.whole() {
		data.add(in, in.count())
		tags.add(in, in.count())
	}
	for more := !f.whole(); more; more = in.takeIf(number) {
		data.add(in, 1)
		tags.add(in, 1)
	}
	c.Data, c.Tags = data.finish(p.scope.Memory), tags.finish(p.scope.Memory)
	return c
}

func (p *spill) close() {
	if p.files != nil {
		p.files.Close()
	}
	p.elements.Close()
	p.offsets.Close()
}

// spillWindow moves the current window to a disk, with the rest of the input.
func (m *windowShuffler) spillWindow() (err error) {
	w := m.current
	if m.spill, err = newSpill(m.scope); err != nil {
		return err
	}
	for ; len(w.chunks) > 0 && err == nil; w.chunks = w.chunks[1:] {
		err = m.spill.add(w.chunks[0])
		w.chunks[0].Release()
	}
	for m.held.Clear(); err == nil; {
		var c *core.Chunk
		if c, err = m.input.Take(1 << 62); err == nil {
			err = m.spill.add(c)
			c.Release()
		}
	}
	return err
}

// readSpill streams the spilled window in its order.
func (m *windowShuffler) readSpill() (core.Stream, error) {
	table, err := m.spill.finish()
	if err != nil {
		return nil, err
	} else if m.done >= m.spill.len {
		return nil, core.ErrPosition
	}
	order, reading := m.order(m.scope, m.number, m.spill.len), *m.scope
	reading.BatchRows = m.batchRows
	index := core.Index{Table: table, Len: m.spill.len, Locate: order.Apply}
	stream, err := ops.ReadByIndex(&reading, index, &core.Position{Counts: []int64{m.done}})
	if err != nil {
		return nil, err
	}
	mark, done := windowMark(m.current.start, m.endOfWindow(), m.number, m.spill.len), int(m.done)
	return core.Each(stream, func(c *core.Chunk, emit core.Emit) error {
		c.Mark, done = mark.From(done), done+c.Len()
		emit(c)
		return nil
	}), nil
}
