package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ragged"
	"headrace/core/tune"
)

// A bucketRun sorts elements into groups, and makes the jobs that pad each group.
type bucketRun struct {
	*Buckets
	replay
	scope     *core.Scope
	input     *core.Cursor
	held      admission.Reservation
	padderFor func(*column.Type) (*ragged.Padder, error)
	rulerFor  func(*column.Type) (*ragged.Measurer, error)

	buckets []paddedGroup
	waiting int   // Elements in all the buckets.
	seen    int64 // Inputs in this window.
	ready   []paddedGroup
	err     error // Follows ready.
}

// A paddedGroup is the members of one batch, or one failed element.
type paddedGroup struct {
	parts []*core.Chunk
	picks []column.Pick // The chunk being sorted is not in parts yet, but has the next number.
	kept  int           // How many of picks are in parts.
	bytes int           // That are reserved for parts.

	padder *ragged.Padder
	after  checkpoint
}

// screen blames the rows that could join no batch.
func (r *bucketRun) screen(rows *column.Column) (column.Column, error) {
	padder, err := r.padderFor(rows.Type)
	if err != nil {
		return column.Column{}, err
	}
	lengths, err := r.lengths(rows)
	if lengths.Release(); err == nil {
		err = padder.Check(rows)
	}
	if err != nil {
		return column.Column{}, err
	}
	return rows.Retain(), nil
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

func (r *bucketRun) advance() error {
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

// put consumes an output that is complete at a point, and queues it unless it came before the restore.
func (r *bucketRun) put(g paddedGroup, at core.Point) (err error) {
	fresh := r.give()
	if r.waiting == 0 {
		r.settle(at, r.seen%r.Window)
	}
	if g.after = r.checkpoint; g.picks != nil {
		g.padder, err = r.padderFor(g.parts[0].Data.Type)
	}
	if fresh && err == nil {
		r.ready = append(r.ready, g)
	} else {
		core.ReleaseAll(g.parts)
	}
	return err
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

func (r *bucketRun) feed() (core.Job, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return nil, r.ending(r.err)
		}
		r.err = r.advance()
	}
	n := 0
	for size := 0; n < len(r.ready) && size < regroupBytes; n++ {
		if g := &r.ready[n]; g.picks != nil {
			last := g.parts[len(g.parts)-1]
			size += last.Size() / last.Len() * len(g.picks)
		}
	}
	groups := slices.Clone(r.ready[:n])
	clear(r.ready[:n])
	r.ready = r.ready[n:]
	return func(emit core.Emit) error {
		defer releaseGroups(groups)
		for i := range groups {
			out, err := groups[i].pad(r.scope)
			if err != nil {
				return err
			}
			after := groups[i].after
			out.Mark = func(int) *core.Position { return after.position() }
			emit(out)
		}
		return nil
	}, nil
}

// pad returns the batch, or the failed element.
func (g *paddedGroup) pad(s *core.Scope) (*core.Chunk, error) {
	if g.picks == nil {
		return g.parts[0].Retain(), nil
	}
	out := &core.Chunk{Lead: g.parts[0].Tag(g.picks[0].Row()).Derived(0)}
	rows, tags := make([]*column.Column, len(g.parts)), make([]*column.Column, len(g.parts))
	for i, part := range g.parts {
		if rows[i], tags[i] = &part.Data, &part.Tags; rows[i].Type != rows[0].Type {
			return nil, core.Errorf(core.PlanError, "%s: some elements are %s and others %s. Give them one type first, "+
				"with cast() or output_signature=", s.Node.Name, rows[0].Type, rows[i].Type)
		}
	}
	data, err := g.padder.Pad(s.Memory, rows, g.picks, s.MemoryLimit)
	if size := ragged.TooLarge(0); errors.As(err, &size) {
		return nil, overpadded(s, len(g.picks), int64(min(size, 1<<62)))
	}
	out.Data, out.Tags, out.Depth = data, core.JoinTags(s.Memory, tags, g.picks), 1
	return out, nil
}

// overpadded words the error for a batch of count elements that would take size bytes.
func overpadded(s *core.Scope, count int, size int64) error {
	over, cures := "2^31 values", "Cut long elements first, or pad them to a smaller shape"
	// Half is left for the elements themselves. A value takes at least a byte.
	if fits := int64(float64(count) * float64(min(s.MemoryLimit/2, math.MaxInt32)) / float64(size)); fits > 0 {
		cures = fmt.Sprintf("Use a batch of %d or fewer, or cut long elements first", fits)
	}
	if size > s.MemoryLimit {
		over, cures = "the memory limit of "+tune.FormatBytes(s.MemoryLimit), cures+". Or else raise memory_limit"
	}
	return core.Errorf(core.MemoryError, "%s: a padded batch of %d would take %s, which is over %s. %s.",
		s.Node.Name, count, tune.FormatBytes(size), over, cures)
}

func releaseGroups(groups []paddedGroup) {
	for _, g := range groups {
		core.ReleaseAll(g.parts)
	}
}

func (r *bucketRun) close() {
	r.input.Close()
	r.held.Clear()
	releaseGroups(r.buckets)
	releaseGroups(r.ready)
}
