package ragged

import (
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
)

// A column's first axis is the wrong one when its shape has changed this often while that axis has not. Pictures often
// share a height, but hardly so many in a row.
const (
	tellingChanges      = 32
	tellingChangesAtEnd = 2
)

// An AxisCheck finds the columns whose length axis is wrongly assumed to be the first, such as mels by frames from a
// function. The type of those does not tell them from frames by mels. The zero value is ready for use.
type AxisCheck struct {
	columns map[string]*shapeHistory // By field.
}

// A shapeHistory is what is known of a column's shapes so far.
type shapeHistory struct {
	subject        string
	latest, before []int // The last two that differ.
	changes        int
	firstVaries    bool
}

// Add looks at some rows that have passed p's Check. It fails once they leave no doubt.
func (c *AxisCheck) Add(p *Padder, rows *column.Column) error {
	for _, entry := range p.entries {
		if err := c.Add(entry, rows); err != nil {
			return err
		}
	}
	if p.basis != assumed {
		return nil
	}
	if c.columns == nil {
		c.columns = map[string]*shapeHistory{}
	}
	h := c.columns[p.field]
	if h == nil {
		h = &shapeHistory{subject: p.subject()}
		c.columns[p.field] = h
	}
	shape := make([]int, len(p.sizes))
	for row := 0; row < rows.Len && !h.firstVaries; row++ {
		clear(shape)
		measure(rows, p.path, row, row+1, shape)
		if h.add(shape); h.changes == tellingChanges {
			return h.mistake()
		}
	}
	return nil
}

// End fails if the whole input had one size along a first axis, and several along another.
func (c *AxisCheck) End() error {
	for _, field := range slices.Sorted(maps.Keys(c.columns)) {
		if h := c.columns[field]; h.changes >= tellingChangesAtEnd && !h.firstVaries {
			return h.mistake()
		}
	}
	return nil
}

func (h *shapeHistory) add(shape []int) {
	switch {
	case h.latest == nil:
		h.latest = slices.Clone(shape)
	case shape[0] != h.latest[0]:
		h.firstVaries = true
	case !slices.Equal(shape, h.latest):
		h.before, h.latest = h.latest, slices.Clone(shape)
		h.changes++
	}
}

func (h *shapeHistory) mistake() error {
	axis := 1
	for h.latest[axis] == h.before[axis] {
		axis++
	}
	return fmt.Errorf("%s has shapes such as %s and %s. Its length is taken along its first axis, which has always been %d. "+
		"Pass axis=%d for the axis that varies, or axis=0 if the first is meant",
		h.subject, column.FormatShape(h.before), column.FormatShape(h.latest), h.latest[0], axis)
}
