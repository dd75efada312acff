// Package ops holds the sources and operators, one a file.
//
// Each is a struct whose JSON fields are its arguments in a plan. The comment on each gives the
// form of its position, which saved states depend on.
package ops

import (
	"io"

	"headrace/core"
	"headrace/core/random"
)

// A job of a source that is read by index fetches about this much.
const (
	fetchBytes     = 256 << 10
	fetchFileBytes = 1 << 20
)

// readByIndex streams an index. Its position is the count of elements so far, so every step that
// acts on row numbers has that position.
func readByIndex(s *core.Scope, index core.Index, at *core.Position) (core.Stream, error) {
	var next int64
	if err := at.Read(&next); err != nil || next > index.Len {
		return nil, core.ErrPosition
	}
	rows := int64(fetchRows(index.Table, s.BatchRows))
	// A job is one batch only where that can fit, and is small in one of very many streams.
	rowBytes := int64(index.RowBytes + core.TagBytes)
	if most := s.StreamBytes(); rows*rowBytes > most {
		rows, index.Sweep = max(min(most/4, fetchBytes)/rowBytes, 1), 0
	} else if s.Streams > 1 {
		index.Sweep = min(index.Sweep, int(most/2/rowBytes))
	}
	work := s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		if next == index.Len {
			return nil, io.EOF
		}
		first, n := next, min(swept(index, rows), index.Len-next)
		next += n
		return func(emit core.Emit) error {
			places := count(first, int(n))
			if index.Locate != nil {
				index.Locate(places)
			}
			return fetchWithin(s, memory, index.Table, places, func(c *core.Chunk) {
				c.Mark = core.Counting(first)
				first += int64(c.Len())
				emit(c)
			})
		}, nil
	}, nil)
	if index.RemoteRows > 0 {
		work = overNetwork(s, work, 1)
	}
	fetched := s.Start(work)
	if index.Load != nil {
		return index.Load(fetched), nil
	}
	return fetched, nil
}

// fetchWithin fetches rows once there is memory for them, in several parts if they are far larger than most.
func fetchWithin(s *core.Scope, memory *core.JobMemory, t core.Table, rows []int64, emit core.Emit) error {
	for {
		n, size := len(rows), len(rows)*t.RowBytes
		if t.SizeOf != nil {
			for n, size = 0, 0; n < len(rows) && (n == 0 || int64(size) < s.JobBytes()); n++ {
				size += t.SizeOf(rows[n])
			}
		}
		memory.Records = n
		if err := memory.Expect(size); err != nil {
			return err
		}
		if t.Fetch(rows[:n], emit); n == len(rows) {
			return nil
		}
		rows = rows[n:]
		memory.Yield()
	}
}

// swept lengthens a job by whole multiples, which keeps it in step with the batches.
func swept(index core.Index, rows int64) int64 {
	if index.Locate == nil {
		return rows
	}
	return rows * max(int64(index.Sweep)/rows, 1)
}

func count(first int64, n int) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return numbers
}

// fetchRows sizes jobs so that a batch downstream is one fetch, which then needs no second copy.
func fetchRows(t core.Table, batchRows int) int {
	if t.RemoteRows > 0 {
		return t.RemoteRows
	}
	if t.Waits {
		return min(max(fetchFileBytes/(t.RowBytes+1), 1), 64)
	}
	return rowsToCopy(t.RowBytes, fetchBytes, batchRows)
}

// rowsToCopy returns how many rows a copying job should take: one batch where batches are large,
// and otherwise a whole number of batches that come to about jobBytes.
func rowsToCopy(rowBytes, jobBytes, batchRows int) int {
	const largestJob = 1 << 30
	rows := max(jobBytes/(rowBytes+core.TagBytes), 1)
	switch {
	case batchRows == 0 || batchRows > largestJob/(rowBytes+core.TagBytes):
		return rows
	case batchRows*rowBytes >= core.LargeElement:
		return batchRows
	}
	return max(rows/batchRows, 1) * batchRows
}

// tagger gives a source's records their tags.
type tagger struct {
	key    uint64
	origin core.Origin
}

// newTagger registers a location. name goes into the keys, so it must not change when data moves.
func newTagger(s *core.Scope, name string, location core.Location) tagger {
	return tagger{random.HashText(name), s.Locations.Add(location)}
}

func (n tagger) tag(record int64) core.Tag {
	return core.Tag{Key: random.Hash(n.key, uint64(record)), Origin: n.origin.Record(record)}
}

// label gives c the tags of the given records.
func (n tagger) label(s *core.Scope, c *core.Chunk, records []int64) *core.Chunk {
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(s.Memory, len(records))
	for i, record := range records {
		tags[i] = n.tag(record)
	}
	return c
}

// labelFrom gives c the tags of consecutive records.
func (n tagger) labelFrom(s *core.Scope, c *core.Chunk, first int64) *core.Chunk {
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(s.Memory, c.Data.Len)
	for i := range tags {
		tags[i] = n.tag(first + int64(i))
	}
	return c
}
