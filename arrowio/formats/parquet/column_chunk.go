package parquet

import (
	"errors"
	"slices"
	"sync"

	meta "github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A source is what all the chunks of an open file share.
type source struct {
	file   *storage.Reader
	end    int64 // Of the pages.
	memory *mem.Account
	limits Options
}

// A columnChunk is one column of one row group, shared by the blocks that the group is cut into. Pages end
// at different rows in each column, and a repeated column's page tells its rows only once it is
// decompressed. So no page belongs to a block: a block loads the next pages until its rows are covered.
//
//  1. Pages are taken in order under the mutex, and loaded outside it, in parallel.
//  2. A block waits only for a page that another is loading now, never for a block to start.
//  3. A page is freed once every row that it holds a part of is finished.
//  4. What a block gets, an error included, does not depend on which block loaded what.
type columnChunk struct {
	*source
	chunkMetadata
	leaf       *leaf
	rows       int64
	seekTarget seekTarget // The first page that is needed, if seek found one.

	mu         sync.Mutex
	progress   sync.Cond
	taken      int64 // Entries.
	dictionary *page
	pages      []*page
	placed     int   // How many of pages have their rows counted.
	known      int64 // How many rows start in the pages placed so far.
	stopped    error // Why no more pages can be taken or placed.
	finished   int64 // All the rows before this one are.
	later      map[int64]int64
}

var errInterrupted = errors.New("the reading of a page was interrupted")

func (c *columnChunk) flat() bool { return c.leaf.repeats == 0 }

// reach returns how many rows must have started for those before end to be complete.
func (c *columnChunk) reach(end int64) int64 {
	if c.flat() {
		return end
	}
	return end + 1
}

// expected estimates how many rows start in the pages taken so far.
func (c *columnChunk) expected() int64 {
	rows := c.known
	for _, p := range c.pages[c.placed:] {
		if p.loaded {
			rows += int64(p.rows)
		} else {
			rows += int64(float64(p.entries)*float64(c.rows)/float64(c.entries)) + 1
		}
	}
	return rows
}

// cover returns the pages that hold rows first to end. Unless it may wait, it gives up where it would
// have to, and reports that it is not ready.
func (c *columnChunk) cover(claimer mem.Claimer, first, end int64, wait bool) (pages []*page, ready bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		more := c.stopped == nil && c.taken < c.entries
		// The last block sees every page, so that rows beyond the footer's count are noticed.
		covered := c.known >= c.reach(end) && end < c.rows || !more && c.placed == len(c.pages)
		if covered {
			if pages, ready = c.holding(first, end); ready {
				return pages, true, c.check(pages, end)
			}
		} else if more && (end == c.rows || c.expected() < c.reach(end)) {
			if err := c.advance(claimer); err != nil {
				return nil, true, err
			}
			continue
		}
		if !wait {
			return nil, false, nil
		}
		c.progress.Wait()
	}
}

// holding lists the placed pages that hold a part of some rows, and reports whether all are loaded.
func (c *columnChunk) holding(first, end int64) (pages []*page, loaded bool) {
	loaded = c.dictionary == nil || c.dictionary.loaded
	for _, p := range c.pages[:c.placed] {
		if p.first+int64(p.rows) > first && p.first < c.reach(end) {
			pages, loaded = append(pages, p), loaded && p.loaded
		}
	}
	return pages, loaded
}

func (c *columnChunk) check(pages []*page, end int64) error {
	if c.dictionary != nil && c.dictionary.err != nil {
		return c.dictionary.err
	}
	for _, p := range pages {
		if p.err != nil {
			return p.err
		}
	}
	switch {
	case c.known >= c.reach(end) && end < c.rows:
		return nil
	case c.stopped != nil:
		return c.stopped
	case c.known != c.rows || c.taken != c.entries:
		return formats.Damaged("its pages hold %d rows, where its footer gives %d", c.known, c.rows)
	}
	return nil
}

// advance loads the next page, unless another block comes to it first. It fails only for want of memory.
func (c *columnChunk) advance(claimer mem.Claimer) error {
	at := c.offset
	header, err := readPageHeader(c.file, at, c.end)
	if err != nil {
		c.stopped = err
		return nil
	}
	kept, temporary := c.memoryFor(header)
	if err := c.unlocked(func() error { return claimer.Claim(kept + temporary) }); err != nil {
		return err
	}
	if p := (&page{pageHeader: header}); c.offset == at && c.stopped == nil && c.take(p) {
		c.load(p)
	} else {
		temporary += kept
	}
	return claimer.Claim(-temporary)
}

// memoryFor returns what a page takes once it is loaded, and how much more meanwhile. One that load will
// refuse takes nothing.
func (c *columnChunk) memoryFor(h pageHeader) (kept, temporary int) {
	switch {
	case int64(max(h.stored, h.plainSize)) > int64(c.limits.MaxRecordBytes):
		return 0, 0
	case c.codec == meta.Uncompressed || h.uncompressed:
		return h.stored, 0
	}
	return h.plainSize, h.stored
}

func (c *columnChunk) unlocked(f func() error) error {
	c.mu.Unlock()
	defer c.mu.Lock()
	return f()
}

// take moves past the next page, and reports whether it must be loaded.
func (c *columnChunk) take(p *page) bool {
	c.offset = p.end()
	switch {
	case p.kind == meta.DictionaryPage && (c.dictionary != nil || c.taken > 0):
		c.stopped = formats.Damaged("the dictionary at byte %d is not its column's first page", p.body)
		return false
	case p.kind == meta.DictionaryPage:
		c.dictionary = p
	case p.kind != meta.DataPage && p.kind != meta.DataPageV2 || p.entries == 0:
		return false
	case c.flat():
		// Its header gives its rows, so a restore passes over it unread.
		p.first, p.rows = c.known, p.entries
		c.taken += int64(p.entries)
		if c.known = c.taken; c.known <= c.finished {
			return false
		}
		c.pages, c.placed = append(c.pages, p), c.placed+1
	case p.end() <= c.seekTarget.offset:
		c.taken += int64(p.entries)
		if p.end() == c.seekTarget.offset {
			c.known = c.seekTarget.row
		}
		return false
	default:
		c.taken += int64(p.entries)
		c.pages = append(c.pages, p)
	}
	return true
}

func (c *columnChunk) load(p *page) {
	rows, err := 0, errInterrupted
	c.mu.Unlock()
	defer func() { // Also on a panic, or other blocks would wait for ever.
		c.mu.Lock()
		if p.loaded, p.err = true, err; !c.flat() {
			p.rows = rows
			c.place(p)
		}
		c.drop()
		c.progress.Broadcast()
	}()
	rows, err = p.load(c)
}

// place numbers the rows of a repeated column's pages, as far as they are loaded without a gap.
// Nothing after a page that failed can be numbered.
func (c *columnChunk) place(latest *page) {
	if latest != c.dictionary && !slices.Contains(c.pages, latest) {
		latest.release()
		return
	}
	for ; c.placed < len(c.pages) && c.pages[c.placed].loaded; c.placed++ {
		p := c.pages[c.placed]
		if p.err == nil && c.known == 0 && (!p.beginsRow() || c.seekTarget.row > 0) {
			p.err = p.explain(errBadLevel)
		}
		if p.err != nil {
			for _, lost := range c.pages[c.placed:] {
				if lost.loaded {
					lost.release()
				}
			}
			c.pages, c.stopped = c.pages[:c.placed], p.err
			return
		}
		p.first, c.known = c.known, c.known+int64(p.rows)
	}
}

// finish notes that rows first to end will not be asked for again.
func (c *columnChunk) finish(first, end int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.later[first] = end
	for next, ok := c.later[c.finished]; ok; next, ok = c.later[c.finished] {
		delete(c.later, c.finished)
		c.finished = next
	}
	c.drop()
}

func (c *columnChunk) drop() {
	for c.placed > 0 && c.pages[0].loaded && c.pages[0].first+int64(c.pages[0].rows) <= c.finished {
		c.pages[0].release()
		c.pages, c.placed = slices.Delete(c.pages, 0, 1), c.placed-1
	}
	if c.finished == c.rows && c.dictionary != nil && c.dictionary.loaded {
		c.dictionary.release()
		c.dictionary = nil
	}
}

// release is called once no block is running.
func (c *columnChunk) release() {
	for _, p := range c.pages {
		p.release()
	}
	if c.dictionary != nil {
		c.dictionary.release()
	}
}
