package diskcache

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/indexed"
	"headrace/arrowio/ipc"
	"headrace/arrowio/mem"
	"headrace/arrowio/store"
	"headrace/core"
)

// A Damage says which segment could not be read.
type Damage struct {
	Segment int
	Cause   error
}

var errChecksum = errors.New("a checksum does not match")

// A Reader fetches the elements of some segments by number. It is safe for concurrent use.
type Reader struct {
	scope    *core.Scope
	folder   string
	place    func(id string) core.Place
	segments []*openSegment
	ends     []int64
	bytes    int64
}

type openSegment struct {
	*Segment
	loading sync.Once
	err     error

	index
	record  *column.Type
	blocks  []ipc.Block
	rowEnds []int
	origins map[core.Origin]core.Origin // The run's place for each stored one.
}

// NewReader returns a reader that stops when s ends. place stands in for a place that the run lacks.
func (e *Entry) NewReader(s *core.Scope, segments []*Segment, place func(id string) core.Place) *Reader {
	r := &Reader{scope: s, folder: e.Folder, place: place}
	for _, segment := range segments {
		r.segments, r.ends = append(r.segments, &openSegment{Segment: segment}), append(r.ends, r.Len()+segment.Elements)
		r.bytes += segment.Plain
	}
	return r
}

// Len returns the number of elements.
func (r *Reader) Len() int64 {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

// RowBytes returns the mean size of an element.
func (r *Reader) RowBytes() int { return int(r.bytes / max(r.Len(), 1)) }

// Sweep returns how many elements a shuffle should fetch at once, so that they share record batches.
func (r *Reader) Sweep() int {
	if 2*r.RowBytes() > blockBytes {
		return 0
	}
	bytes := min(32<<20, r.scope.MemoryLimit/int64(8*(r.scope.Threads+1)))
	return min(int(bytes)/(r.RowBytes()+32), 1<<19)
}

// open returns the segment's bytes, and what closes them.
func (r *Reader) open(g *openSegment) (io.ReaderAt, func(), error) {
	if g.scratch != nil {
		return io.NewSectionReader(g.scratch, g.base, g.Bytes), func() {}, nil
	}
	file, err := store.Open(r.scope.Context, store.File{Path: filepath.Join(r.folder, g.File), Size: g.Bytes})
	if err != nil {
		return nil, nil, errors.New("it is missing, cannot be opened, or has changed in size")
	}
	return file, file.Close, nil
}

func (r *Reader) verified(file io.ReaderAt, block ipc.Block, sum uint32) (mem.Buffer, error) {
	data := r.scope.Memory.Alloc(block.Size)
	_, err := file.ReadAt(data.Bytes, int64(block.At))
	if err == nil && checksum(data.Bytes) != sum {
		err = errChecksum
	}
	if err != nil {
		data.Release()
	}
	return data, err
}

func (r *Reader) load(g *openSegment, file io.ReaderAt) error {
	tail, err := r.verified(file, ipc.Block{At: int(g.Bytes - g.Footer), Size: int(g.Footer)}, g.Checksum)
	if err != nil {
		return err
	}
	defer tail.Release()
	var text string
	if g.blocks, text, err = ipc.ReadFooter(tail.Bytes); err == nil {
		err = json.Unmarshal([]byte(text), &g.index)
	}
	rows := 0
	for _, n := range g.Rows {
		rows += n
		g.rowEnds = append(g.rowEnds, rows)
	}
	if err != nil || g.Type.Type == nil || len(g.Rows) != len(g.blocks) || len(g.Checksums) != len(g.blocks) ||
		int64(rows+len(g.index.Failures)) != g.Elements {
		return errors.New("its footer is malformed")
	}
	g.record, g.origins = g.recordType(), map[core.Origin]core.Origin{}
	for number, id := range g.Places {
		g.origins[core.Origin(number)] = r.scope.Places.Add(r.place(id))
	}
	return nil
}

// renumber takes each step-th of origins, beginning with the first.
func (g *openSegment) renumber(origins []core.Origin, step int) {
	stored, place := ^core.Origin(0), core.Origin(0)
	for i := 0; i < len(origins); i += step {
		if origins[i]>>recordBits != stored {
			stored, place = origins[i]>>recordBits, g.origins[origins[i]>>recordBits]
		}
		origins[i] = place.Record(int64(origins[i]))
	}
}

// Fetch emits the elements with the given numbers, or emits nothing and returns what is damaged.
func (r *Reader) Fetch(numbers []int64, emit core.Emit) *Damage {
	f := fetch{Reader: r}
	inOrder := slices.IsSorted(numbers)
	sorted, ranks := numbers, []column.Pick(nil)
	if !inOrder {
		sorted, ranks = indexed.SortRows(numbers, r.Len())
	}
	for len(sorted) > 0 {
		i, _ := slices.BinarySearch(r.ends, sorted[0]+1)
		n, _ := slices.BinarySearch(sorted, r.ends[i])
		g := r.segments[i]
		if err := f.segment(g, r.ends[i]-g.Elements, sorted[:n]); err != nil {
			core.ReleaseAll(f.chunks)
			return &Damage{i, err}
		}
		sorted = sorted[n:]
	}
	f.deliver(ranks, emit)
	return nil
}

// A fetch collects elements in the order in which they are stored.
type fetch struct {
	*Reader
	chunks []*core.Chunk
}

func (f *fetch) add(c *core.Chunk) { f.chunks = append(f.chunks, c) }

// segment adds the elements with some sorted numbers, where g's first element has the number first.
func (f *fetch) segment(g *openSegment, first int64, numbers []int64) error {
	file, done, err := f.open(g)
	if err != nil {
		return err
	}
	defer done()
	if g.loading.Do(func() { g.err = f.load(g, file) }); g.err != nil {
		return g.err
	}
	failures := g.index.Failures
	for len(numbers) > 0 {
		before, failed := slices.BinarySearchFunc(failures, numbers[0]-first, func(f failure, n int64) int { return cmp.Compare(f.Element, n) })
		if failed {
			f.add(g.failed(before))
			numbers = numbers[1:]
			continue
		}
		// Up to the next failure, an element's number is its row plus shift.
		shift := first + int64(before)
		block, _ := slices.BinarySearch(g.rowEnds, int(numbers[0]-shift)+1)
		end := shift + int64(g.rowEnds[block])
		start := end - int64(g.Rows[block])
		if before < len(failures) {
			end = min(end, first+failures[before].Element)
		}
		n, _ := slices.BinarySearch(numbers, end)
		if err := f.block(g, file, block, start, numbers[:n]); err != nil {
			return err
		}
		numbers = numbers[n:]
	}
	return nil
}

func (g *openSegment) failed(i int) *core.Chunk {
	stored := g.index.Failures[i]
	fault, origin := &core.Error{Kind: core.DataError, Message: stored.Message}, []core.Origin{stored.Origin}
	if stored.Function {
		fault.Kind = core.FunctionError
	}
	if i < len(g.Tokens) {
		fault.Token = g.Tokens[i]
	}
	g.renumber(origin, 1)
	return &core.Chunk{Lead: core.Tag{Key: stored.Key, Origin: origin[0]}, Fault: fault}
}

// block adds some rows of a record batch, whose first would have the number start.
func (f *fetch) block(g *openSegment, file io.ReaderAt, block int, start int64, numbers []int64) error {
	data, err := f.verified(file, g.blocks[block], g.Checksums[block])
	if err != nil {
		return err
	}
	defer data.Release()
	rows, err := ipc.ReadBatch(f.scope.Memory, data, g.record)
	if err != nil {
		return err
	}
	if n := len(numbers); n < rows.Len {
		all := rows
		defer all.Release()
		picks := make([]column.Pick, n)
		for i, number := range numbers {
			picks[i] = column.Pick(number - start)
		}
		rows = column.Gather(f.scope.Memory, []*column.Column{&all}, picks)
	}
	for i := range rows.Children[1:] {
		eachOrigins(&rows.Children[1+i], g.renumber)
	}
	emitRecords(rows, g.Depth, f.add)
	return nil
}

// deliver emits the elements that have the given ranks or, with none, all in order.
func (f *fetch) deliver(ranks []column.Pick, emit core.Emit) {
	if ranks == nil {
		for _, c := range f.chunks {
			emit(c)
		}
		return
	}
	defer core.ReleaseAll(f.chunks)
	picks := make([]column.Pick, 0, len(ranks))
	for source, c := range f.chunks {
		for row := range c.Len() {
			picks = append(picks, column.PickOf(source, row))
		}
	}
	for i, rank := range ranks {
		ranks[i] = picks[rank]
	}
	core.Gather(f.scope.Memory, f.chunks, ranks, nil, emit)
}
