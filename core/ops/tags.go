package ops

import (
	"fmt"
	"path/filepath"
	"strings"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/random"
)

// Tagger gives a source's records their tags.
type Tagger struct {
	key    uint64
	origin core.Origin
}

// NewTagger registers a location. name goes into the keys, so it must not change when data moves.
func NewTagger(s *core.Scope, name string, location core.Location) Tagger {
	return Tagger{random.HashText(name), s.Locations.Add(location)}
}

// Tag returns the tag of one record.
func (t Tagger) Tag(record int64) core.Tag {
	return core.Tag{Key: random.Hash(t.key, uint64(record)), Origin: t.origin.Record(record)}
}

// Label gives c the tags of the given records.
func (t Tagger) Label(s *core.Scope, c *core.Chunk, records []int64) *core.Chunk {
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(s.Memory, len(records))
	for i, record := range records {
		tags[i] = t.Tag(record)
	}
	return c
}

// LabelFrom gives c the tags of consecutive records.
func (t Tagger) LabelFrom(s *core.Scope, c *core.Chunk, first int64) *core.Chunk {
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(s.Memory, c.Data.Len)
	for i := range tags {
		tags[i] = t.Tag(first + int64(i))
	}
	return c
}

// DeriveKeys gives each of c's elements a key of its own, from the one that it has and its number among the copies.
func DeriveKeys(s *core.Scope, c *core.Chunk, number func(element int) uint64) {
	if c.Whole() {
		c.Retag(s.Memory, func(t core.Tag) core.Tag { return t.Derived(number(0)) })
		return
	}
	c.Retag(s.Memory, func(t core.Tag) core.Tag { return t }) // Others may see the old tags.
	for i, tags := 0, c.Examples(); i < len(tags); i++ {
		tags[i] = tags[i].Derived(number(i))
	}
}

// ElementsOf returns the location of a source that has no files.
func ElementsOf(source string) core.Location {
	return core.Location{ID: source, Describe: func(n int64) string { return fmt.Sprintf("element %d of %s", n, source) }}
}

// A Locator is a source that is not read by index, and can register its locations without being opened.
type Locator interface{ AddLocations(s *core.Scope) }

// AddSourceLocations registers the locations that the input's sources would, had they been opened.
func AddSourceLocations(s *core.Scope) {
	for _, n := range s.Node.Steps() {
		if source, ok := n.Op.(core.Indexer); ok && len(n.Inputs) == 0 && n.Indexed {
			source.Index(s.Within(n))
		} else if reader, ok := n.Op.(Locator); ok {
			reader.AddLocations(s)
		}
	}
}

// PlainLocation stands in for a location that only a function's dataset knew.
func PlainLocation(id string) core.Location {
	first, _, listing := strings.Cut(id, "\x00")
	switch {
	case listing:
		location := ElementsOf("the files listed from " + first)
		location.ID = id
		return location
	case filepath.IsAbs(id):
		return core.FileLocation(id, DescribeRecord(nil, storage.File{Path: id}))
	}
	return ElementsOf(id)
}

// FailedRecord blames no record once the step is closing, when reads fail through no fault of the data's.
func FailedRecord(s *core.Scope, tag core.Tag, err error) *core.Chunk {
	if s.Context.Err() != nil {
		return &core.Chunk{Lead: tag, Fault: core.ErrClosed}
	}
	fault := *core.AsError(err, core.DataError)
	fault.Message = s.Blame(tag.Origin, fault.Message).Message
	return &core.Chunk{Lead: tag, Fault: &fault}
}

// mostBytesToName is the largest remote file that is downloaded again for the wording of an error.
const mostBytesToName = 16 << 20

// DescribeRecord returns a function that holds no reference to the run, since caches keep it.
func DescribeRecord(f formats.Format, file storage.File) func(int64) string {
	return func(record int64) string {
		if namer, ok := f.(formats.Namer); ok && (!file.Remote() || file.Size <= mostBytesToName) {
			if name := namer.Name(file, record); name != "" {
				return file.Path + ", " + name
			}
		}
		return fmt.Sprintf("%s, record %d", file.Path, record)
	}
}
