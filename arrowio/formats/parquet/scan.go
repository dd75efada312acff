package parquet

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// blockBytes is about how much a block decodes to. States count from the start of a block, and a
// damaged page loses the blocks that it touches, so a change here is a change of output.
const blockBytes = 4 << 20

// Scan implements formats.Format.
func (f *Format) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	var first int64
	if len(from) > 1 || len(from) == 1 && from[0] < 0 {
		return nil, formats.ErrCheckpoint
	} else if len(from) == 1 {
		first = from[0]
	}
	return f.ScanRecords(ctx, a, file, first, maxRows)
}

// ScanRecords implements formats.Seeker.
func (f *Format) ScanRecords(ctx context.Context, a *mem.Account, file storage.File, first, end int64) (formats.Scanner, error) {
	entry := f.files[file.Path]
	if entry.err != nil {
		return nil, entry.err
	}
	r, err := storage.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	return &scanner{
		format: f, entry: entry, source: source{r, entry.start, a, f.options},
		groups: entry.groups, next: first, end: end,
	}, nil
}

// A scanner cuts row groups into blocks by their metadata alone.
type scanner struct {
	format *Format
	entry  *fileEntry
	source source

	groups    []groupEntry // Those that are not over.
	before    int64        // The rows of those that are.
	current   *rowGroup
	ahead     *lookahead // Of a remote file.
	next, end int64
}

// A rowGroup lives until the scanner has left it and its blocks are released.
type rowGroup struct {
	first     int64 // Its first row in the file.
	blockRows int64
	chunks    []*columnChunk
	columns   []outputColumn
	fetched   *prefetchRun
	err       error
	refs      atomic.Int32
}

// outputColumn says how to make one column of the output.
type outputColumn struct {
	node     *node // nil for a partition key, or a column that the file lacks.
	from, to int   // In chunks.
}

func (g *rowGroup) release() {
	if g != nil && g.refs.Add(-1) == 0 {
		for _, c := range g.chunks {
			c.release()
		}
		g.fetched.release()
	}
}

func (s *scanner) Next() (formats.Block, error) {
	for len(s.groups) > 0 && s.next >= s.before+s.groups[0].rows {
		s.current.release()
		s.before, s.groups, s.current = s.before+s.groups[0].rows, s.groups[1:], nil
	}
	if len(s.groups) == 0 || s.next >= s.end {
		return nil, io.EOF
	}
	rows, first := s.groups[0].rows, s.next-s.before
	if s.current == nil {
		s.current = &rowGroup{first: s.before, blockRows: rows}
		s.current.refs.Store(1)
		s.current.err = s.open(s.current, s.groups[0], first)
	}
	g := s.current
	g.refs.Add(1)
	end := min((first/g.blockRows+1)*g.blockRows, rows, s.end-s.before)
	s.next = s.before + end
	return &block{s, g, first, end}, nil
}

// open prepares g to be read from its row first.
func (s *scanner) open(g *rowGroup, entry groupEntry, first int64) error {
	stored, err := s.chunksOf(g, entry)
	if err != nil {
		return err
	} else if len(stored) != s.entry.schema.leaves {
		return formats.Damaged("a row group has %d columns, and its schema %d", len(stored), s.entry.schema.leaves)
	}
	size := 16 * float64(entry.rows) // What the engine adds to each row.
	for _, field := range s.format.element.Fields {
		part := outputColumn{node: s.entry.schema.column(field.Name), from: len(g.chunks)}
		if part.node == nil {
			size += float64(entry.rows) * float64(max(8+len(s.entry.partition[field.Name]), field.Type.MinRowBytes()))
			g.columns = append(g.columns, part)
			continue
		}
		// A null takes no room in the file, but all of a tensor's in memory.
		least, storedSize := int64(field.Type.MinRowBytes()), 0.0
		if err := s.source.limits.allow("a row", least); err != nil {
			return inColumn(field.Name, err)
		}
		for _, l := range part.node.leaves(nil) {
			c := &columnChunk{source: &s.source, chunkMetadata: stored[l.number], leaf: l, rows: entry.rows,
				finished: first, later: map[int64]int64{}}
			c.progress.L = &c.mu
			if err := c.checkMetadata(); err != nil {
				return inColumn(field.Name, err)
			}
			c.seek(first)
			g.chunks, storedSize = append(g.chunks, c), storedSize+c.decodedSize()
		}
		part.to, size = len(g.chunks), size+max(storedSize, float64(least)*float64(entry.rows))
		g.columns = append(g.columns, part)
	}
	blocks := int64(min(size/blockBytes+1, float64(entry.rows)))
	g.blockRows = (entry.rows + blocks - 1) / blocks
	return nil
}

func (s *scanner) chunksOf(g *rowGroup, entry groupEntry) ([]chunkMetadata, error) {
	if !s.source.file.Remote() {
		return readChunks(s.source.file, entry)
	} else if s.ahead == nil {
		s.ahead = newLookahead(s)
	}
	next := s.ahead.next()
	g.fetched = next.prefetchRun
	return next.chunks, next.err
}

func inColumn(name string, err error) error { return fmt.Errorf("in column %q, %w", name, err) }

func (c *columnChunk) checkMetadata() error {
	if c.unsupported != nil {
		return c.unsupported
	} else if c.entries < c.rows || c.flat() && c.entries != c.rows {
		return formats.Damaged("its footer gives %d values for %d rows", c.entries, c.rows)
	}
	return checkCodec(c.codec)
}

// decodedSize estimates the bytes of the whole chunk in memory.
func (c *columnChunk) decodedSize() float64 {
	entries := float64(c.entries)
	if c.leaf.width > 0 {
		return entries * float64(max(c.leaf.width, c.leaf.typ.Kind.Width()))
	}
	text := float64(max(c.textBytes, c.uncompressed, 0))
	if c.textBytes <= 0 {
		// A dictionary can stand for far more than its pages take.
		if h, err := readPageHeader(c.file, c.offset, c.end); err == nil && h.kind == meta.DictionaryPage && h.entries > 0 {
			text = max(text, entries*float64(h.plainSize)/float64(h.entries))
		}
	}
	return 8*entries + text
}

func (s *scanner) Close() {
	s.current.release()
	s.source.file.Close()
}
