package core

import (
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/random"
)

// A Tag is an example's identity: the key behind its random draws, and where it came from.
type Tag struct {
	Key    uint64
	Origin Origin
}

// TagBytes is the size of a Tag.
const TagBytes = 16

var tagType = column.TensorOf(column.Scalar(column.Uint64), 2)

// MakeTags allocates a column of n tags, for the caller to fill.
func MakeTags(a *mem.Account, n int) (column.Column, []Tag) {
	c := column.Make(a, tagType, n)
	return c, mem.View[Tag](c.Flat().Data)
}

// Derived returns the tag of one of the examples that t's was split into, or seen again as.
func (t Tag) Derived(n uint64) Tag { return Tag{random.Hash(t.Key, n), t.Origin} }

// Retag replaces each of the chunk's tags.
func (c *Chunk) Retag(a *mem.Account, change func(Tag) Tag) {
	if c.Whole() {
		c.Lead = change(c.Lead)
	}
	if c.Fault != nil {
		return
	}
	tags, changed := MakeTags(a, c.Tags.Len)
	for i, t := range c.Examples() {
		changed[i] = change(t)
	}
	if c.Tags.Type == multiOriginType {
		tags = mapExtraOrigins(a, tags, &c.Tags, change)
	}
	c.Tags.Release()
	c.Tags = tags
}

// An Origin is a record of a Location.
type Origin uint64

const recordBits = 40

// Record returns the origin of the n-th record of o's location.
func (o Origin) Record(n int64) Origin {
	return o>>recordBits<<recordBits | Origin(n)&(1<<recordBits-1)
}

// Number returns the number of o's record in its location.
func (o Origin) Number() int64 { return int64(o - o.Record(0)) }

func (o Origin) in(locations []Location) (location *Location, record int64) {
	return &locations[o>>recordBits], o.Number()
}
