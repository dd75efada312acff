package core

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// A Chunk is what stages pass. It is one of three things:
//   - many elements, a row each (Depth is 0);
//   - one batch, whose members are the rows (Depth counts the batch steps that it has been through);
//   - one failed element, with a Fault and no columns.
//
// Whoever holds a chunk owns the struct, and may change its fields; the buffers may be shared.
type Chunk struct {
	Data  column.Column
	Tags  column.Column // A Tag for each example, beneath all the batch dimensions. See also WithExtraOrigins.
	Lead  Tag           // Stands for a batch or a failed element as a whole.
	Depth int
	Fault *Error
	Mark  Mark
	Views *ListViews

	Deferred  DeferredColumns
	HostBytes int // About what the host keeps for a batch whose Data only stands for it.
}

// Whole reports whether c is a single element that is never split or merged.
func (c *Chunk) Whole() bool { return c.Depth > 0 || c.Fault != nil }

// Len returns the number of elements.
func (c *Chunk) Len() int {
	if c.Whole() {
		return 1
	}
	return c.Data.Len
}

// Size returns the bytes that the elements take.
func (c *Chunk) Size() int {
	if c.Fault != nil {
		return 0
	}
	return c.Data.Size() + c.Views.size() + c.Deferred.size(c.Data.Len) + c.Tags.Len*TagBytes + c.HostBytes
}

// Examples returns the tag of each example.
func (c *Chunk) Examples() []Tag {
	if c.Fault != nil {
		return nil
	}
	return tagsIn(&c.Tags)
}

// Tag returns the tag of an element.
func (c *Chunk) Tag(element int) Tag {
	if c.Whole() {
		return c.Lead
	}
	return c.Examples()[element]
}

// Slice returns elements i to j without a copy.
func (c *Chunk) Slice(i, j int) *Chunk {
	out := *c
	switch {
	case c.Fault != nil:
	case c.Depth > 0:
		out.Data, out.Tags = c.Data.Retain(), c.Tags.Retain()
	default:
		out.Data, out.Tags, out.Mark = c.Data.Slice(i, j), c.Tags.Slice(i, j), c.Mark.From(i)
		out.Views, out.Deferred = c.Views.slice(i, j), c.Deferred.from(i)
	}
	return &out
}

// Retain returns another reference.
func (c *Chunk) Retain() *Chunk { return c.Slice(0, c.Len()) }

// Release drops this reference.
func (c *Chunk) Release() {
	c.Data.Release()
	c.Tags.Release()
	c.Deferred.release()
	if c.Views != nil {
		c.Views.Lease.Release()
	}
}

// ReleaseAll releases each chunk.
func ReleaseAll(chunks []*Chunk) {
	for _, c := range chunks {
		c.Release()
	}
}

// With consumes data, and returns a chunk that holds it in the place of c's.
func (c *Chunk) With(data column.Column) *Chunk {
	out := *c
	out.Data, out.Tags = data, c.Tags.Retain()
	return &out
}

// Failed returns the chunk that takes the slot of one of c's elements.
func (c *Chunk) Failed(element int, fault *Error) *Chunk {
	return &Chunk{Lead: c.Tag(element), Fault: fault, Mark: c.Mark.From(element)}
}

// Rows returns the elements a row each: a batch becomes one row, with a leading dimension.
func (c *Chunk) Rows(a *mem.Account) column.Column {
	if c.Depth > 0 {
		return column.Stack(a, &c.Data, 1)
	}
	return c.Data.Retain()
}

// Gather emits the picked elements of chunks in order, in as few chunks as their kinds allow.
// mark is that of the picks taken together.
func Gather(a *mem.Account, chunks []*Chunk, picks []column.Pick, mark Mark, emit Emit) {
	for done := 0; done < len(picks); {
		first := chunks[picks[done].Source()]
		n := 1
		for ; done+n < len(picks) && !first.travelsAlone(); n++ {
			if c := chunks[picks[done+n].Source()]; c.Data.Type != first.Data.Type || c.travelsAlone() {
				break
			}
		}
		var out *Chunk
		if first.travelsAlone() {
			out = first.Retain()
		} else {
			out = gatherRows(a, chunks, picks[done:done+n])
		}
		out.Mark = mark.From(done)
		emit(out)
		done += n
	}
}

// LargeElement is the size from which an element is worth a chunk of its own, rather than a copy.
const LargeElement = 32 << 10

func (c *Chunk) travelsAlone() bool { return c.Whole() || c.Data.Len == 1 && c.Size() >= LargeElement }

func gatherRows(a *mem.Account, chunks []*Chunk, picks []column.Pick) *Chunk {
	first := chunks[picks[0].Source()]
	// The work for each column grows with the sources, so never list more of them than picks.
	if len(picks) < len(chunks) {
		used, renumbered := make([]*Chunk, len(picks)), make([]column.Pick, len(picks))
		for i, p := range picks {
			used[i], renumbered[i] = chunks[p.Source()], column.PickOf(i, p.Row())
		}
		chunks, picks = used, renumbered
	}
	data, tags := make([]*column.Column, len(chunks)), make([]*column.Column, len(chunks))
	for i, c := range chunks {
		if c.Whole() || c.Data.Type != first.Data.Type {
			c = first // No pick names this source.
		}
		data[i], tags[i] = &c.Data, &c.Tags
	}
	if slices.ContainsFunc(chunks, (*Chunk).IsDeferred) {
		out := gatherDeferred(a, first.Data.Type, chunks, picks)
		out.Tags = JoinTags(a, tags, picks)
		return out
	}
	return &Chunk{Data: column.Gather(a, data, picks), Tags: JoinTags(a, tags, picks)}
}
