package parquet

import (
	"sync/atomic"

	"headrace/arrowio/storage/readahead"
)

const (
	// prefetchRunBytes is about how much of small row groups is fetched together.
	prefetchRunBytes = 1 << 20
	maxPrefetchRuns  = 16
	maxGroupsPerRun  = 1024 // Row groups in one run.
)

// A lookahead fetches the chosen columns of a remote file's row groups before a scanner opens them.
type lookahead struct {
	scanner  *scanner
	unseen   []groupEntry
	metadata *readahead.Expectation
	groups   []prefetchedGroup
	runs     int   // Among groups,
	bytes    int64 // and their size.
}

type prefetchedGroup struct {
	chunks      []chunkMetadata
	err         error
	prefetchRun *prefetchRun
}

// A prefetchRun is row groups whose ranges were joined. It lasts until all of them are released.
type prefetchRun struct {
	*readahead.Expectation
	bytes int64
	refs  atomic.Int32
}

func (s *prefetchRun) release() {
	if s != nil && s.refs.Add(-1) == 0 {
		s.Release()
	}
}

// newLookahead starts at the scanner's first group.
func newLookahead(s *scanner) *lookahead {
	n := 0
	for row := s.before; n < len(s.groups) && row < s.end; n++ {
		row += s.groups[n].rows
	}
	first, last := s.groups[0], s.groups[n-1]
	metadata := readahead.Range{Offset: first.offset, Size: last.offset + int64(last.size) - first.offset}
	return &lookahead{scanner: s, unseen: s.groups[:n], metadata: s.source.file.Expect(metadata)}
}

// next waits for the next row group.
func (l *lookahead) next() prefetchedGroup {
	for len(l.unseen) > 0 && (len(l.groups) == 0 || l.runs < maxPrefetchRuns && l.hasRoom()) {
		l.addRun()
	}
	g := l.groups[0]
	if l.groups = l.groups[1:]; len(l.groups) == 0 || l.groups[0].prefetchRun != g.prefetchRun {
		l.runs, l.bytes = l.runs-1, l.bytes-g.prefetchRun.bytes
	}
	g.prefetchRun.Wait()
	return g
}

// hasRoom takes the next run to be like the last.
func (l *lookahead) hasRoom() bool {
	return l.bytes+l.groups[len(l.groups)-1].prefetchRun.bytes <= l.scanner.source.file.Room()
}

func (l *lookahead) addRun() {
	s, file := &prefetchRun{}, l.scanner.source.file
	var ranges []readahead.Range
	for ; len(l.unseen) > 0 && s.bytes < prefetchRunBytes && s.refs.Load() < maxGroupsPerRun; l.unseen = l.unseen[1:] {
		g := prefetchedGroup{prefetchRun: s}
		g.chunks, g.err = readChunks(file, l.unseen[0])
		for _, c := range l.chosen(g.chunks) {
			ranges = append(ranges, readahead.Range{Offset: c.offset, Size: c.stored})
			s.bytes += min(max(c.stored, 0), file.Size())
		}
		l.groups = append(l.groups, g)
		s.refs.Add(1)
	}
	if len(l.unseen) == 0 {
		l.metadata.Release()
	}
	s.Expectation = file.Expect(ranges...)
	l.runs, l.bytes = l.runs+1, l.bytes+s.bytes
}

func (l *lookahead) chosen(all []chunkMetadata) (chunks []chunkMetadata) {
	schema := l.scanner.entry.schema
	for _, field := range l.scanner.format.element.Fields {
		if node := schema.column(field.Name); node != nil && len(all) == schema.leaves {
			for _, leaf := range node.leaves(nil) {
				chunks = append(chunks, all[leaf.number])
			}
		}
	}
	return chunks
}
