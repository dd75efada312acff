package diskcache

import (
	"cmp"
	"io"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc"
	"headrace/core"
)

// Fetch emits the elements with the given numbers, or emits nothing and returns what is damaged.
func (r *Reader) Fetch(numbers []int64, emit core.Emit) *Damage {
	sorted, ranks := numbers, []column.Pick(nil)
	if !slices.IsSorted(numbers) {
		sorted, ranks = indexed.SortRows(numbers, r.Len())
	}
	if len(numbers) > 1 && r.RowBytes() >= leastAssembledBytes && !r.irregular.Load() {
		whole := newAssembly(r.scope.Memory, len(numbers), ranks)
		damage := fetch{r, whole.add}.all(sorted)
		if damage == nil && !whole.refused {
			emit(whole.out)
			return nil
		}
		if whole.release(); damage != nil {
			return damage
		}
		r.irregular.Store(true)
	}
	var chunks []*core.Chunk
	if damage := (fetch{r, func(c *core.Chunk) { chunks = append(chunks, c) }}).all(sorted); damage != nil {
		core.ReleaseAll(chunks)
		return damage
	}
	r.deliver(chunks, ranks, emit)
	return nil
}

// A fetch gives add its elements in the order in which they are stored.
type fetch struct {
	*Reader
	add core.Emit
}

func (f fetch) all(sorted []int64) *Damage {
	for len(sorted) > 0 {
		i, _ := slices.BinarySearch(f.ends, sorted[0]+1)
		n, _ := slices.BinarySearch(sorted, f.ends[i])
		g := f.segments[i]
		if err := f.segment(g, f.ends[i]-g.Elements, sorted[:n]); err != nil {
			return &Damage{i, err}
		}
		sorted = sorted[n:]
	}
	return nil
}

// segment adds the elements with some sorted numbers, where g's first element has the number first.
func (f fetch) segment(g *openSegment, first int64, numbers []int64) error {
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
func (f fetch) block(g *openSegment, file io.ReaderAt, block int, start int64, numbers []int64) error {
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
func (r *Reader) deliver(chunks []*core.Chunk, ranks []column.Pick, emit core.Emit) {
	if ranks == nil {
		for _, c := range chunks {
			emit(c)
		}
		return
	}
	defer core.ReleaseAll(chunks)
	picks := make([]column.Pick, 0, len(ranks))
	for source, c := range chunks {
		for row := range c.Len() {
			picks = append(picks, column.PickOf(source, row))
		}
	}
	for i, rank := range ranks {
		ranks[i] = picks[rank]
	}
	core.Gather(r.scope.Memory, chunks, ranks, nil, emit)
}
