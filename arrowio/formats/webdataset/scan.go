package webdataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// blockBytes closes a block. It counts the wanted data and a header for every member.
const blockBytes = 1 << 20

type scanner struct {
	*dataset
	shard     *shard
	at        *cursor // Between samples, it is on the next one's first member.
	err       error   // What follows the samples read so far.
	stop      int64   // No sample is read from this offset on.
	links     links
	scattered scattered
	locating  bool
	hardLinks int // So far, if it is locating.
	// The previous block's sizes, which the next is likely to need.
	samples, keyBytes, stagedBytes int
}

func (d *dataset) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	var offset int64
	if from != nil {
		if len(from) != 1 || from[0] < 0 || from[0] > maxSize || from[0]%blockSize != 0 {
			return nil, formats.ErrCheckpoint
		}
		offset = from[0]
	}
	shard, err := openShard(ctx, a, file, d.limit)
	if err != nil {
		return nil, err
	}
	at, err := shard.cursorAt(offset)
	if err != nil {
		shard.file.Close()
		return nil, err
	}
	return &scanner{dataset: d, shard: shard, at: at, err: at.next(), stop: math.MaxInt64, links: links{shard: shard}}, nil
}

func (s *scanner) Close() {
	s.links.close()
	s.at.close()
	s.shard.file.Close()
}

func (s *scanner) StopAt(stop formats.Checkpoint) { s.stop = stop[0] }

func (s *scanner) Next() (formats.Block, error) {
	if s.err != nil {
		return nil, s.err
	} else if s.at.start >= s.stop {
		return nil, io.EOF
	}
	size := s.shard.file.BufferBytes(blockBytes)
	b := &block{
		dataset: s.dataset, shard: s.shard, start: s.at.start,
		keys:    make([]byte, 0, s.keyBytes),
		keyEnds: make([]int64, 0, s.samples),
		members: make([]memberRef, 0, s.samples*len(s.extensions)),
		staged:  s.shard.account.Alloc(min(s.stagedBytes, size)).Resize(s.shard.account, 0),
	}
	release := s.shard.file.Hold(b.start)
	// With few members wanted, a block could span any number of bytes beyond the stop.
	for s.err == nil && b.countedBytes < int64(size) && s.at.start < s.stop {
		s.readSample(b)
	}
	if len(b.keyEnds) == 0 {
		heldBlock{b, release}.Release()
		return nil, s.err
	}
	s.samples, s.keyBytes, s.stagedBytes = len(b.keyEnds), len(b.keys), len(b.staged.Bytes)
	return heldBlock{b, release}, nil
}

// A heldBlock keeps what a remote shard has fetched of it, since its members are read after the scan.
type heldBlock struct {
	*block
	release func()
}

func (b heldBlock) Release() {
	b.block.Release()
	b.release()
}

// readSample adds the sample at the cursor to b, unless the shard breaks off inside it.
func (s *scanner) readSample(b *block) {
	keyStart, memberStart := len(b.keys), len(b.members)
	b.keys = append(b.keys, s.at.key...)
	b.members = append(b.members, make([]memberRef, len(s.extensions))...)
	members := b.members[memberStart:]
	b.countedBytes += int64(s.tensorBytes)

	var fault error
	intact, span := true, formats.Span{Offset: s.at.start, From: [2]int64{s.at.start}}
	for more := true; more; more = s.err == nil && !s.at.first {
		if s.locating {
			s.addToSpan(b, &span)
		}
		bad, err := s.readMember(b, members)
		if fault == nil {
			fault = bad
		}
		if s.err, intact = err, err == nil; intact {
			s.err = s.at.next()
			intact = s.err == nil || !errors.Is(s.err, storage.ErrZeros) || !s.at.zerosReachMember()
		}
	}
	s.err = s.at.stream.RootCause(s.err)
	complete := isComplete(members)
	if !intact || !complete && s.err != nil && s.err != io.EOF {
		b.keys, b.members = b.keys[:keyStart], b.members[:memberStart]
		return
	}
	if fault == nil && !complete && s.written == nil {
		fault = s.scattered.check(s.shard, b.keys[keyStart:])
	}
	if fault != nil {
		clear(members)
		b.failures = append(b.failures, formats.Failure{Row: len(b.keyEnds), Err: fault})
	}
	if b.keyEnds = append(b.keyEnds, int64(len(b.keys))); s.locating {
		b.spans = append(b.spans, span)
	}
}

func isComplete(members []memberRef) bool {
	return !slices.ContainsFunc(members, func(c memberRef) bool { return c.place == missing })
}

// readMember puts the member at the cursor in its place in members. A fault spoils the sample, and err the shard.
func (s *scanner) readMember(b *block, members []memberRef) (fault, err error) {
	m := s.at
	b.countedBytes += blockSize
	if err := m.check(m.offset, m.size); err != nil {
		return nil, m.explain(err)
	}
	to, wanted := s.slots[string(m.extension)]
	switch {
	case !wanted && (s.chosen || s.written != nil && string(m.extension) == EmptyExtension):
		return nil, nil
	case !wanted:
		return s.errNewExtension(m), nil
	case members[to.index].place == missing:
	case members[to.index].rank == to.rank:
		return fmt.Errorf("the sample has two members with the extension %q. Give each sample its own key, "+
			"which is the file name up to its first dot", m.extension), nil
	case members[to.index].rank < to.rank:
		return nil, nil
	}
	members[to.index] = memberRef{}
	fault, err = s.placeMember(b, members, to.index)
	members[to.index].rank = to.rank
	return fault, err
}

// errNewExtension is the fault of a member for which the inferred columns have no place.
func (d *dataset) errNewExtension(m *cursor) error {
	name, like := "image", slices.IndexFunc(d.extensions, isImage)
	if !isImage(string(m.extension)) || like < 0 {
		name, like = "data", slices.IndexFunc(d.extensions, func(e string) bool { return typeOf(e) == typeOf(string(m.extension)) })
	}
	either := ""
	if like >= 0 {
		either = fmt.Sprintf(", or take whichever a sample has, with columns={%q: %q, ...}", name, d.extensions[like]+";"+string(m.extension))
	}
	return fmt.Errorf("the member %q has an extension that the first samples lack. Name the extensions to read, as in columns=%s%s",
		m.name, quoted(slices.Concat([]string{KeyColumn}, d.extensions, []string{string(m.extension)})), either)
}

func isImage(extension string) bool {
	return slices.Contains([]string{"jpg", "jpeg", "png", "webp", "gif", "bmp", "tif", "tiff", "ppm", "pgm"}, extension)
}

// placeMember records where the data of the member at the cursor is, and stages it if need be.
func (s *scanner) placeMember(b *block, members []memberRef, slot int) (fault, err error) {
	m := s.at
	switch m.kind {
	case symbolicLink:
		return fmt.Errorf("the member %q is a symbolic link to %q, and holds no data. "+
			"Write the archive with `tar --dereference`", m.name, m.link), nil
	case sparse:
		return fmt.Errorf("the member %q is stored as a sparse file. Write the archive without `--sparse`", m.name), nil
	case hardLink:
		members[slot], fault = s.links.resolve(b, &m.member, members)
		return fault, nil
	}
	if fault := b.checkSize(members, m.name, m.size); fault != nil {
		return fault, nil
	}
	b.countedBytes += m.size
	if m.stream == nil { // The block has staged all of the sample.
		members[slot] = memberRef{place: inStaged, offset: m.offset, size: m.size}
		return nil, nil
	}
	if m.plain && m.size > int64(len(m.held(m.offset))) {
		members[slot] = memberRef{place: inFile, offset: m.offset, size: m.size}
		return nil, nil
	}
	members[slot] = memberRef{place: inStaged, offset: int64(len(b.staged.Bytes)), size: m.size}
	return nil, m.explain(m.appendTo(&b.staged, m.offset, m.size))
}

// checkSize refuses a member that would take its sample over a limit.
func (b *block) checkSize(sample []memberRef, name []byte, size int64) error {
	for _, c := range sample {
		size += c.size
	}
	if size > int64(b.limit) {
		return b.limit.Exceeded(fmt.Sprintf("with the member %q, the sample", name), uint64(size))
	}
	return b.shard.account.CheckRecordSize("the sample", size)
}
