package core

import (
	"slices"

	"headrace/arrowio/column"
)

// MostTraced is how many of the latest delivered chunks keep their origins. It covers the element
// in use and those that are on their way to a device.
const MostTraced = 4

// A Record says where an example came from.
type Record struct {
	File   *string `json:"file"`
	Number int64   `json:"record"`
}

// A trail is the tags of a delivered chunk. It holds the chunk's own buffer, so it costs no copy.
type trail struct {
	tags  []Tag
	held  column.Column
	whole bool // All the tags are those of one element.
	kept  bool
}

// trailOf takes over c's tags.
func trailOf(c *Chunk) trail {
	if c.Fault != nil {
		return trail{tags: []Tag{c.Lead}, kept: true}
	}
	return trail{tags: c.Examples(), held: c.Tags, whole: c.Whole(), kept: true}
}

func (t *trail) release() {
	t.held.Release()
	*t = trail{}
}

// detachTrails moves the trails out of the pool, in which a closed run holds nothing.
func (it *Iterator) detachTrails() {
	it.mu.Lock()
	defer it.mu.Unlock()
	for i := range it.delivered {
		t := &it.delivered[i].trail
		t.tags = slices.Clone(t.tags)
		t.held.Release()
		t.held = column.Column{}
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
	if chunk == nil || !chunk.trail.kept {
		return nil, Errorf(StateError, "origins are kept for only the latest %d record batches", MostTraced)
	}
	tags, places := chunk.trail.tags, it.Places.List()
	if !chunk.trail.whole {
		tags = tags[element : element+1]
	}
	records := make([]Record, len(tags))
	for i, tag := range tags {
		place, number := tag.Origin.in(places)
		if records[i].Number = number; place.File != nil {
			records[i].File = new(string)
			*records[i].File, records[i].Number = place.File(number)
		}
	}
	return records, nil
}
