package core

import (
	"sync"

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

// A Location is something that holds records, such as a file.
type Location struct {
	ID       string                    // Equal for the same location.
	Describe func(record int64) string // Words for an error, such as `a.tar, sample "x"`.

	// File returns the file that a record is in, and its number there. It is nil without files.
	File func(record int64) (path string, within int64)
}

// FileLocation returns the location of one file's records.
func FileLocation(path string, describe func(record int64) string) Location {
	return Location{ID: path, Describe: describe, File: func(record int64) (string, int64) { return path, record }}
}

// Locations numbers the locations that one run has read from. The zero value is ready.
type Locations struct {
	mu      sync.Mutex
	list    []Location
	numbers map[string]int
}

// Add returns the origin of a location's first record.
func (p *Locations) Add(location Location) Origin {
	p.mu.Lock()
	defer p.mu.Unlock()
	number, known := p.numbers[location.ID]
	if !known {
		if p.numbers == nil {
			p.numbers = map[string]int{}
		}
		number = len(p.list)
		p.numbers[location.ID] = number
		p.list = append(p.list, location)
	}
	return Origin(number) << recordBits
}

// List returns the locations so far, by number.
func (p *Locations) List() []Location {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.list
}

// Describe names an origin.
func (p *Locations) Describe(o Origin) string {
	location, record := o.in(p.List())
	return location.Describe(record)
}

// Adopt adds another run's List, and returns the change that renumbers that run's tags,
// or nil if they need none.
func (p *Locations) Adopt(list []Location) func(Tag) Tag {
	moved := make([]Origin, len(list))
	same := true
	for i, location := range list {
		moved[i] = p.Add(location)
		same = same && moved[i] == Origin(i)<<recordBits
	}
	if same {
		return nil
	}
	return func(t Tag) Tag { return Tag{t.Key, moved[t.Origin>>recordBits].Record(int64(t.Origin))} }
}
