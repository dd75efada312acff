package core

import (
	"slices"

	"headrace/arrowio/column"
)

// mostWithOrigins is how many of the latest delivered chunks keep their origins. It covers the element
// in use, one that a trainer holds ahead, and those that are on their way to a device.
const mostWithOrigins = 5

// A Record says where an example came from.
type Record struct {
	File   *string  `json:"file"`
	Number int64    `json:"record"`
	More   []Record `json:"more,omitempty"` // The other records of a packed row.
}

// chunkOrigins are the origins of a delivered chunk. They hold the chunk's own tags, so they cost no copy.
type chunkOrigins struct {
	tags  []Tag // nil once it is released.
	more  [][]Origin
	held  column.Column
	whole bool // All the tags are those of one element.
}

// originsOf takes over c's tags.
func originsOf(c *Chunk) chunkOrigins {
	if c.Fault != nil {
		return chunkOrigins{tags: []Tag{c.Lead}}
	}
	if c.Tags.Len == 0 {
		return chunkOrigins{tags: []Tag{}, held: c.Tags, whole: true}
	}
	return chunkOrigins{tags: c.Examples(), held: c.Tags, whole: c.Whole()}
}

func (o *chunkOrigins) release() {
	o.held.Release()
	*o = chunkOrigins{}
}

// detach moves the origins out of the pool, in which a closed run holds nothing.
func (o *chunkOrigins) detach() {
	detached := chunkOrigins{tags: slices.Clone(o.tags), whole: o.whole}
	for i := 0; o.held.Type == multiOriginType && i < len(o.tags); i++ {
		detached.more = append(detached.more, slices.Clone(extraOriginsIn(&o.held, i)))
	}
	o.release()
	*o = detached
}

func (o *chunkOrigins) record(example int, locations []Location) Record {
	record, more := recordOf(o.tags[example].Origin, locations), extraOriginsIn(&o.held, example)
	if o.more != nil {
		more = o.more[example]
	}
	for _, origin := range more {
		record.More = append(record.More, recordOf(origin, locations))
	}
	return record
}

func recordOf(origin Origin, locations []Location) Record {
	location, number := origin.in(locations)
	if location.File == nil {
		return Record{Number: number}
	}
	path, within := location.File(number)
	return Record{File: &path, Number: within}
}

func (it *Iterator) detachOrigins() {
	it.mu.Lock()
	defer it.mu.Unlock()
	for i := range it.delivered {
		it.delivered[i].origins.detach()
	}
}

// Origins returns a record for each example of the element before the last unread of those that
// Next has returned, and none before the first.
func (it *Iterator) Origins(unread int) ([]Record, error) {
	it.mu.Lock()
	defer it.mu.Unlock()
	chunk, element := it.lastUsed(unread)
	if chunk == nil && element == -1 && len(it.delivered) < mostUnread {
		return []Record{}, nil
	}
	if chunk == nil || chunk.origins.tags == nil {
		return nil, Errorf(StateError, "origins are kept for only the latest %d record batches", mostWithOrigins)
	}
	locations := it.Locations.List()
	if !chunk.origins.whole {
		return []Record{chunk.origins.record(element, locations)}, nil
	}
	records := make([]Record, len(chunk.origins.tags))
	for i := range records {
		records[i] = chunk.origins.record(i, locations)
	}
	return records, nil
}
