package webdataset

import (
	"context"
	"hash/crc32"
	"sync"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// mostLinks is how many hard links a shard may have and still be read by index. Each costs a pass over the
// headers before it.
const mostLinks = 16

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// RecordLimit implements formats.RandomAccess.
func (d *dataset) RecordLimit() storage.Limit { return d.limit }

// Locate implements formats.Locator.
func (s *scanner) Locate() error {
	if s.locating = s.at.plain; !s.locating {
		return formats.ErrCannotSeek
	}
	return nil
}

// addToSpan extends a sample's span by the member at the cursor.
func (s *scanner) addToSpan(b *block, span *formats.Span) {
	span.End, span.Check = s.at.position, s.at.addToCheck(span.Check)
	if s.at.kind == hardLink {
		s.hardLinks++
		b.manyLinks = s.hardLinks > mostLinks
	}
}

// addToCheck covers a member's name and size, so that finding the offsets need not read its data.
func (m *member) addToCheck(check uint32) uint32 {
	return crc32.Update(check+uint32(m.size), castagnoli, m.name)
}

// Spans implements formats.LocatedBlock.
func (b *block) Spans(visit func(formats.Span)) error {
	if b.manyLinks {
		return formats.ErrCannotSeek
	}
	for _, span := range b.spans {
		visit(span)
	}
	return nil
}

// A memoryCursor reads samples that are in memory. Whatever follows a sample's last member is left to its check.
type memoryCursor struct {
	cursor
	archive archive
	input   input
}

var memoryCursors = sync.Pool{New: func() any {
	m := &memoryCursor{input: input{plain: true}}
	m.cursor.archive, m.archive.input = &m.archive, &m.input
	return m
}}

// eachMember calls visit at each member of the sample that lies from start to the end of data.
func (m *memoryCursor) eachMember(data []byte, start int, visit func()) {
	m.input.window.Bytes, m.input.length = data, int64(len(data))
	m.archive.position, m.key = int64(start), m.key[:0]
	for m.archive.position < m.input.length && m.next() == nil {
		visit()
	}
	m.input.window.Bytes = nil
}

// CheckRecord implements formats.RandomAccess.
func (*dataset) CheckRecord(record []byte) (check uint32) {
	m := memoryCursors.Get().(*memoryCursor)
	defer memoryCursors.Put(m)
	m.eachMember(record, 0, func() { check = m.archive.addToCheck(check) })
	return check
}

// DecodeRecords implements formats.RandomAccess.
func (d *dataset) DecodeRecords(ctx context.Context, a *mem.Account, records *formats.Records, out formats.Sink) {
	m := memoryCursors.Get().(*memoryCursor)
	defer memoryCursors.Put(m)
	n, width := len(records.Ends), len(d.extensions)
	s := &scanner{dataset: d, at: &m.cursor}
	b := &block{
		dataset: d, shard: &shard{account: a}, staged: records.Data,
		keyEnds: make([]int64, 0, n), members: make([]memberRef, n*width),
	}
	for row, end := range records.Ends {
		members, sound := b.members[row*width:][:width], true
		m.eachMember(records.Data.Bytes[:end], records.Start(row), func() {
			if sound = sound && m.archive.kind != hardLink; sound {
				fault, err := s.readMember(b, members)
				sound = fault == nil && err == nil
			}
		})
		if !sound || !isComplete(members) && d.written == nil && d.mayBeScattered(ctx, a, records.Files[row], m.key) {
			clear(members)
			b.fail(row, formats.ErrNeedsScan)
		}
		b.keys = append(b.keys, m.key...)
		b.keyEnds = append(b.keyEnds, int64(len(b.keys)))
	}
	b.Decode(out)
}

// sharedScattered is what all the readers of one shard know of its scattered keys.
type sharedScattered struct {
	sync.Mutex
	scattered
}

func (d *dataset) mayBeScattered(ctx context.Context, a *mem.Account, file *storage.File, key []byte) bool {
	entry, _ := d.scatteredKeys.LoadOrStore(file.Path, new(sharedScattered))
	known := entry.(*sharedScattered)
	known.Lock()
	defer known.Unlock()
	if known.keys == nil {
		shard, err := openShard(ctx, a, *file, d.limit)
		if err != nil {
			return true
		}
		defer shard.file.Close()
		if known.findScatteredKeys(shard) != nil || ctx.Err() != nil {
			known.keys = nil
			return true
		}
	}
	return known.keys[string(key)] != nil
}
