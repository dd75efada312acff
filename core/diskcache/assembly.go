package diskcache

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// leastAssembledBytes is the size of a row from which copying rows one by one costs nothing extra.
const leastAssembledBytes = 4 << 10

// An assembly copies large rows to their places in one chunk as they are read and checked. So every
// block passes through the same memory, which stays in the CPU's cache, and a batch needs no further copy.
// It takes only rows that have one fixed size and no nulls.
type assembly struct {
	memory  *mem.Account
	places  []int // In the output, for each row that is still to come.
	out     *core.Chunk
	refused bool
}

// newAssembly expects n rows. ranks tells which of them goes to each place, or is nil if they come in order.
func newAssembly(memory *mem.Account, n int, ranks []column.Pick) *assembly {
	a := &assembly{memory: memory, places: make([]int, n)}
	for place := range n {
		if ranks == nil {
			a.places[place] = place
		} else {
			a.places[ranks[place]] = place
		}
	}
	return a
}

// add consumes c.
func (a *assembly) add(c *core.Chunk) {
	defer c.Release()
	if a.refused = a.refused || c.Whole() || !regular(&c.Data) || !regular(&c.Tags); a.refused {
		return
	}
	if a.out == nil {
		a.out = &core.Chunk{Data: a.like(&c.Data), Tags: a.like(&c.Tags)}
	}
	if a.refused = c.Data.Type != a.out.Data.Type; a.refused {
		return
	}
	scatter(&a.out.Data, &c.Data, a.places)
	scatter(&a.out.Tags, &c.Tags, a.places)
	a.places = a.places[c.Len():]
}

func (a *assembly) release() {
	if a.out != nil {
		a.out.Release()
	}
}

func (a *assembly) like(c *column.Column) column.Column {
	if c.Type.Kind != column.Struct {
		return column.Make(a.memory, c.Type, len(a.places))
	}
	out := column.Column{Type: c.Type, Len: len(a.places)}
	for i := range c.Children {
		out.Children = append(out.Children, a.like(&c.Children[i]))
	}
	return out
}

func regular(c *column.Column) bool {
	for i := range c.Children {
		if !regular(&c.Children[i]) {
			return false
		}
	}
	return !c.Valid.Present() && (c.Type.Kind == column.Struct || c.Type.RowWidth() > 0)
}

func scatter(into, c *column.Column, places []int) {
	if c.Type.Kind == column.Struct {
		for i := range c.Children {
			scatter(&into.Children[i], &c.Children[i], places)
		}
		return
	}
	dst, src, width := into.Flat().Data.Bytes, c.Flat().Data.Bytes, c.Type.RowWidth()
	for row, place := range places[:c.Len] {
		copy(dst[place*width:], src[row*width:][:width])
	}
}
