package core

import (
	"slices"

	"headrace/arrowio/column"
)

// MostTraced is how many of the latest delivered chunks keep their origins. It covers the element
// in use, one that a trainer holds ahead, and those that are on their way to a device.
const MostTraced = 5

// A Record says where an example came from.
type Record struct {
	File   *string  `json:"file"`
	Number int64    `json:"record"`
	More   []Record `json:"more,omitempty"` // The other records of a packed row.
}

// A trail is the origins of a delivered chunk. It holds the chunk's own tags, so it costs no copy.
type trail struct {
	tags  []Tag // nil once it is released.
	more  [][]Origin
	held  column.Column
	whole bool // All the tags are those of one element.
}

// trailOf takes over c's tags.
func trailOf(c *Chunk) trail {
	if c.Fault != nil {
		return trail{tags: []Tag{c.Lead}}
	}
	if c.Tags.Len == 0 {
		return trail{tags: []Tag{}, held: c.Tags, whole: true}
	}
	return trail{tags: c.Examples(), held: c.Tags, whole: c.Whole()}
}

func (t *trail) release() {
	t.held.Release()
	*t = trail{}
}

// detach moves the trail out of the pool, in which a closed run holds nothing.
func (t *trail) detach() {
	detached := trail{tags: slices.Clone(t.tags), whole: t.whole}
	for i := 0; t.held.Type == blendType && i < len(t.tags); i++ {
		detached.more = append(detached.more, slices.Clone(moreIn(&t.held, i)))
	}
	t.release()
	*t = detached
}

func (t *trail) record(example int, places []Place) Record {
	record, more := recordOf(t.tags[example].Origin, places), moreIn(&t.held, example)
	if t.more != nil {
		more = t.more[example]
	}
	for _, origin := range more {
		record.More = append(record.More, recordOf(origin, places))
	}
	return record
}

func recordOf(origin Origin, places []Place) Record {
	place, number := origin.in(places)
	if place.File == nil {
		return Record{Number: number}
	}
	path, within := place.File(number)
	return Record{File: &path, Number: within}
}

func (it *Iterator) detachTrails() {
	it.mu.Lock()
	defer it.mu.Unlock()
	for i := range it.delivered {
		it.delivered[i].trail.detach()
	}
}

// Origins returns a record for each example of the element before the last unread of those that
// Next has returned, and none before the first.
func (it *Iterator) Origins(unread int) ([]Record, error) {
	it.mu.Lock()
	defer it.mu.Unlock()
	chunk, element := it.lastUsed(unread)
	if chunk == nil && element == -1 && len(it.delivered) < MostUnread {
		return []Record{}, nil
	}
	if chunk == nil || chunk.trail.tags == nil {
		return nil, Errorf(StateError, "origins are kept for only the latest %d record batches", MostTraced)
	}
	places := it.Places.List()
	if !chunk.trail.whole {
		return []Record{chunk.trail.record(element, places)}, nil
	}
	records := make([]Record, len(chunk.trail.tags))
	for i := range records {
		records[i] = chunk.trail.record(i, places)
	}
	return records, nil
}
