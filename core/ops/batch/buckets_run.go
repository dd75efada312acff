package batch

import (
	"cmp"
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// A bucketRun sorts elements into groups by their length.
type bucketRun struct {
	*Buckets
	paddingRun
	rulerFor func(*column.Type) (*ragged.Measurer, error)

	buckets []paddedGroup
	waiting int   // Elements in all the buckets.
	seen    int64 // Inputs in this window.
}

// lengths returns no column if there is only one bucket.
func (r *bucketRun) lengths(rows *column.Column) (column.Column, error) {
	if len(r.Boundaries) == 0 {
		return column.Column{}, nil
	}
	ruler, err := r.rulerFor(rows.Type)
	if err != nil {
		return column.Column{}, err
	}
	return ruler.Lengths(r.scope.Memory, rows)
}

// sortRows bounds the batches that are planned at one time.
const sortRows = 1 << 14

func (r *bucketRun) fillBuckets() error {
	c, err := r.input.Take(int(min(r.Window-r.seen, sortRows)))
	if errors.Is(err, io.EOF) {
		return cmp.Or(r.flush(), err)
	} else if err != nil {
		return err
	}
	defer c.Release()
	if c.Fault != nil {
		r.seen++
		err = r.put(paddedGroup{parts: []*core.Chunk{c.Retain()}}, r.input.Point())
	} else {
		err = r.sort(c)
	}
	if err == nil && r.seen == r.Window {
		err = r.flush()
	}
	return err
}

func (r *bucketRun) sort(c *core.Chunk) error {
	measured, err := r.lengths(&c.Data)
	if err != nil {
		return err
	}
	defer measured.Release()
	lengths := mem.View[int64](measured.Data)
	for row := range c.Len() {
		bucket := 0
		for bucket < len(r.Boundaries) && lengths[row] >= r.Boundaries[bucket] {
			bucket++
		}
		g := &r.buckets[bucket]
		if g.picks == nil {
			g.picks = make([]column.Pick, 0, min(r.Sizes[bucket], sortRows))
		}
		g.picks = append(g.picks, column.PickOf(len(g.parts), row))
		r.seen++
		if r.waiting++; len(g.picks) == r.Sizes[bucket] {
			g.parts = append(g.parts, c.Retain())
			if err := r.put(r.empty(g), c.Mark.After(row)); err != nil {
				return err
			}
		}
	}
	for i := range r.buckets {
		if g := &r.buckets[i]; g.kept < len(g.picks) && !r.keep(g, c) {
			return r.outgrown()
		}
	}
	return nil
}

func (r *bucketRun) outgrown() error {
	cure, held := "batch sizes that add up to", 0
	if len(r.buckets) == 1 {
		cure = "a batch of"
	}
	for i := range r.buckets {
		held += r.buckets[i].kept
	}
	return core.Errorf(core.MemoryError, "%s: the elements that wait for a batch passed the memory limit of %s at %d. Use %s %d "+
		"or fewer, or raise memory_limit.", r.scope.Node.Name, tune.FormatBytes(r.scope.MemoryLimit), held, cure, r.held.Fits(int64(held)))
}

// keep gives a bucket its rows of c, and reports whether they fit in memory. They are copied out,
// or a bucket that fills slowly would pin a whole chunk for each of its elements.
func (r *bucketRun) keep(g *paddedGroup, c *core.Chunk) bool {
	rows := g.picks[g.kept:]
	var part *core.Chunk
	if len(r.buckets) == 1 || len(rows) == c.Len() {
		part = c.Slice(c.Len()-len(rows), c.Len())
	} else {
		for i, pick := range rows {
			rows[i] = column.PickOf(0, pick.Row())
		}
		core.Gather(r.scope.Memory, []*core.Chunk{c}, rows, nil, func(gathered *core.Chunk) { part = gathered })
	}
	for i := range rows {
		rows[i] = column.PickOf(len(g.parts), i)
	}
	g.parts, g.kept, g.bytes = append(g.parts, part), len(g.picks), g.bytes+part.Size()
	return r.held.Grow(part.Size())
}

// empty returns what a bucket holds.
func (r *bucketRun) empty(bucket *paddedGroup) paddedGroup {
	g := *bucket
	*bucket = paddedGroup{}
	r.waiting -= len(g.picks)
	r.held.Grow(-g.bytes)
	return g
}

// put consumes an output that is complete at a point.
func (r *bucketRun) put(g paddedGroup, at core.Point) error {
	if r.waiting > 0 {
		return r.queue(g, nil)
	}
	return r.queue(g, &checkpoint{start: at, within: r.seen % r.Window})
}

func (r *bucketRun) flush() error {
	for i := range r.buckets {
		if g := r.empty(&r.buckets[i]); r.DropRemainder || g.picks == nil {
			core.ReleaseAll(g.parts)
		} else if err := r.put(g, r.input.Point()); err != nil {
			return err
		}
	}
	r.seen = 0
	r.settle(r.input.Point(), 0)
	return nil
}

func (r *bucketRun) close() {
	releaseGroups(r.buckets)
	r.paddingRun.close()
}
