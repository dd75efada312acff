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
	"headrace/core/tune"
)

// A budgetRun gathers the elements of one batch, or of one window, and shares them among batches.
type budgetRun struct {
	*Budget
	paddingRun
	limitFor func(*column.Type) (limit, error)
	perUnit  float64 // As in the limit for the rows that were last measured.

	parts   []*core.Chunk
	members []member // The elements of parts, in order.
	longest float64  // Of members, where they are one batch.
	seen    int64    // Inputs in this window.
}

type member struct {
	pick   column.Pick // Picks ascend with the input's order.
	length float64
}

// memberBytes is about what it takes to keep track of a member until it is padded.
const memberBytes = 48

// lengths returns each row's length once it is padded, or a column.RowError for one that no batch can hold.
func (r *budgetRun) lengths(rows *column.Column) (column.Column, error) {
	ruler, err := r.limitFor(rows.Type)
	if err != nil {
		return column.Column{}, err
	}
	r.perUnit = ruler.perUnit
	measured, err := ruler.Lengths(r.scope.Memory, rows)
	if err != nil {
		return measured, err
	}
	measured = column.Own(r.scope.Memory, measured)
	lengths := mem.View[float64](measured.Data)
	for row, own := range lengths {
		if r.Multiple != nil && ruler.Counts {
			lengths[row] = math.Ceil(own/float64(*r.Multiple)) * float64(*r.Multiple)
		}
		if !(own >= 0 && r.fits(1, lengths[row])) {
			defer measured.Release()
			return column.Column{}, ruler.Blame(row, r.misfit(own, lengths[row]))
		}
	}
	return measured, nil
}

func (r *budgetRun) misfit(own, padded float64) string {
	if !(own >= 0) {
		return fmt.Sprintf("is %v, which is not a length. Filter such elements out", own)
	}
	if r.Unit == seconds {
		return fmt.Sprintf("lasts %.10g s, which alone is over the budget of %.10g s. Cut it first, as crop_audio does, "+
			"or raise the budget", padded/r.perUnit, r.Budget.Budget)
	}
	length := fmt.Sprintf("%.10g", own)
	if padded != own {
		length += fmt.Sprintf(", or %.10g when padded", padded)
	}
	return fmt.Sprintf("has length %s, which alone is over the budget of %.10g. Cut it first, as col(...)[:n] does, or raise the budget",
		length, r.Budget.Budget)
}

func (r *budgetRun) fits(count int, longest float64) bool {
	return float64(count)*longest/r.perUnit <= r.Budget.Budget && (r.MaxSize == nil || count <= *r.MaxSize)
}

// fillBatches takes the next elements in order. A batch ends before the first that it cannot hold.
func (r *budgetRun) fillBatches() error {
	before := r.input.Point()
	c, err := r.input.Take(sortRows)
	if errors.Is(err, io.EOF) && len(r.members) > 0 {
		return cmp.Or(r.endBatch(before), err)
	} else if err != nil {
		return err
	}
	defer c.Release()
	if c.Fault != nil {
		var next *checkpoint
		if len(r.members) == 0 {
			next = &checkpoint{start: r.input.Point()}
		}
		return r.queue(paddedGroup{parts: []*core.Chunk{c.Retain()}}, next)
	}
	measured, err := r.lengths(&c.Data)
	if err != nil {
		return err
	}
	defer measured.Release()
	lengths, first := mem.View[float64](measured.Data), 0
	for row, length := range lengths {
		if !r.fits(len(r.members)+row-first+1, max(r.longest, length)) {
			if row > 0 {
				before = c.Mark.After(row - 1)
			}
			r.keep(c, lengths, first, row)
			if err := r.endBatch(before); err != nil {
				return err
			}
			first = row
		}
		r.longest = max(r.longest, length)
	}
	if !r.keep(c, lengths, first, len(lengths)) {
		return r.outgrown("one batch", "max_batch_size")
	}
	return nil
}

func (r *budgetRun) endBatch(at core.Point) error {
	defer r.forget()
	return r.queue(r.group(r.members), &checkpoint{start: at})
}

// fillWindow adds the next elements to the window, and shares it among batches once it is whole.
func (r *budgetRun) fillWindow() error {
	c, err := r.input.Take(int(*r.SortWindow - r.seen))
	if errors.Is(err, io.EOF) {
		return cmp.Or(r.endWindow(), err)
	} else if err != nil {
		return err
	}
	defer c.Release()
	if r.seen += int64(c.Len()); c.Fault != nil {
		err = r.queue(paddedGroup{parts: []*core.Chunk{c.Retain()}}, nil)
	} else {
		var measured column.Column
		if measured, err = r.lengths(&c.Data); err == nil && !r.keep(c, mem.View[float64](measured.Data), 0, c.Len()) {
			err = r.outgrown("its window", "sort_window")
		}
		measured.Release()
	}
	if err == nil && r.seen == *r.SortWindow {
		err = r.endWindow()
	}
	return err
}

// endWindow fills batches from the longest member down, and among equals from the earliest. Saved states depend on
// that, and on the batches coming in the input's order of their longest members. In order of length, a model
// would see all the long elements and then all the short ones.
func (r *budgetRun) endWindow() error {
	defer r.forget()
	slices.SortFunc(r.members, func(a, b member) int { return cmp.Or(cmp.Compare(b.length, a.length), cmp.Compare(a.pick, b.pick)) })
	var batches [][]member
	for rest := r.members; len(rest) > 0; {
		n := 1
		for n < len(rest) && r.fits(n+1, rest[0].length) {
			n++
		}
		batches, rest = append(batches, rest[:n]), rest[n:]
	}
	slices.SortFunc(batches, func(a, b []member) int { return cmp.Compare(a[0].pick, b[0].pick) })
	for i, members := range batches {
		var next *checkpoint
		if i == len(batches)-1 {
			next = &checkpoint{start: r.input.Point()}
		}
		if err := r.queue(r.group(members), next); err != nil {
			return err
		}
	}
	r.settle(r.input.Point(), 0)
	return nil
}

// keep adds rows from to to of c to the members, and reports whether they fit in memory.
func (r *budgetRun) keep(c *core.Chunk, lengths []float64, from, to int) bool {
	if from == to {
		return true
	}
	for row, length := range lengths[from:to] {
		r.members = append(r.members, member{column.PickOf(len(r.parts), row), length})
	}
	part := c.Slice(from, to)
	r.parts = append(r.parts, part)
	return r.held.Grow(part.Size() + memberBytes*part.Len())
}

func (r *budgetRun) outgrown(what, argument string) error {
	n := int64(len(r.members))
	return core.Errorf(core.MemoryError, "%s: %s passed the memory limit of %s at %d elements. Use %s=%d or less, or raise memory_limit.",
		r.scope.Node.Name, what, tune.FormatBytes(r.scope.MemoryLimit), n, argument, r.held.Fits(n))
}

// group returns some members, with references to only the parts that they lie in.
func (r *budgetRun) group(members []member) paddedGroup {
	g, places := paddedGroup{picks: make([]column.Pick, len(members))}, map[int]int{}
	for i, m := range members {
		place, known := places[m.pick.Source()]
		if !known {
			place, g.parts = len(g.parts), append(g.parts, r.parts[m.pick.Source()].Retain())
			places[m.pick.Source()] = place
		}
		g.picks[i] = column.PickOf(place, m.pick.Row())
	}
	return g
}

func (r *budgetRun) forget() {
	core.ReleaseAll(r.parts)
	clear(r.parts)
	r.held.Clear()
	r.parts, r.members, r.longest, r.seen = r.parts[:0], r.members[:0], 0, 0
}

func (r *budgetRun) close() {
	r.forget()
	r.paddingRun.close()
}
