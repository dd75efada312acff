package offsets

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"sync/atomic"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// segmentPages are read and kept together.
const segmentPages = 256

// A Reader looks up records in the tables of some files. It is safe for concurrent use.
//
// It keeps the segments that it meets first, up to a budget, and reads single pages from then on. A shuffle
// has no pattern, so evicting would gain nothing.
type Reader struct {
	tables   []*Table
	files    *storage.OpenFiles
	account  *mem.Account
	segments [][]atomic.Pointer[segment]
	room     atomic.Int64
}

// A segment's pages may be used once it is ready. One that could not be read never is.
type segment struct {
	pages mem.Buffer
	ready atomic.Bool
}

// NewReader reads nothing. A table that is nil must not be asked for.
func NewReader(ctx context.Context, a *mem.Account, tables []*Table, budget int64) *Reader {
	r := &Reader{tables: tables, account: a, segments: make([][]atomic.Pointer[segment], len(tables))}
	files := make([]storage.File, len(tables))
	for i, t := range tables {
		if t != nil {
			files[i], r.segments[i] = t.File, make([]atomic.Pointer[segment], t.Records/pageRecords/segmentPages+1)
		}
	}
	r.files = storage.NewOpenFiles(ctx, a, files)
	r.room.Store(budget)
	return r
}

// A Place is one record of one of the files.
type Place struct {
	File   int
	Record int64
}

// An Error is a failure to read one file's table.
type Error struct {
	File int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprint(e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A miss is a record whose page is being read, alone or in its segment.
type miss struct {
	number    int
	firstPage int64
	segment   *segment
}

// Find returns where some records lie. Its error is an *Error.
func (r *Reader) Find(places []Place) ([]Entry, error) {
	entries := make([]Entry, len(places))
	var misses []miss
	var reads []storage.Read
	var scratch []byte
	r.touch(places)
	for i, p := range places {
		t, page := r.tables[p.File], p.Record/pageRecords
		size, slot := t.pageBytes(), &r.segments[p.File][page/segmentPages]
		s := slot.Load()
		if s != nil && s.ready.Load() {
			entries[i] = t.entry(s.pages.Bytes[page%segmentPages*size:], p.Record)
			continue
		}
		m, into := miss{number: i, firstPage: page}, []byte(nil)
		if first := page - page%segmentPages; s == nil {
			if m.segment = r.claim(slot, min(segmentPages*size, t.Size()-first*size)); m.segment != nil {
				m.firstPage, into = first, m.segment.pages.Bytes
			}
		}
		if into == nil {
			if int64(len(scratch)) < size {
				buffer := r.account.Alloc((len(places) - i) * int(size))
				defer buffer.Release()
				scratch = buffer.Bytes
			}
			into, scratch = scratch[:size], scratch[size:]
		}
		misses, reads = append(misses, m), append(reads, storage.Read{File: p.File, Offset: m.firstPage * size, Into: into})
	}
	r.files.ReadAll(reads)
	for i, m := range misses {
		p, read := places[m.number], &reads[i]
		t := r.tables[p.File]
		if read.Err == nil {
			read.Err = t.verify(read.Into, m.firstPage)
		}
		if read.Err != nil {
			return nil, &Error{p.File, read.Err}
		}
		if m.segment != nil {
			m.segment.ready.Store(true)
		}
		entries[m.number] = t.entry(read.Into[(p.Record/pageRecords-m.firstPage)*t.pageBytes():], p.Record)
	}
	return entries, nil
}

// touch loads the entries that are in memory, in a loop that is tight enough for its cache misses to overlap.
func (r *Reader) touch(places []Place) {
	var sum byte
	for _, p := range places {
		t, page := r.tables[p.File], p.Record/pageRecords
		if s := r.segments[p.File][page/segmentPages].Load(); s != nil && s.ready.Load() {
			sum += s.pages.Bytes[page%segmentPages*t.pageBytes()+checkpointBytes+p.Record%pageRecords*int64(t.Width+checkBytes)]
		}
	}
	runtime.KeepAlive(sum)
}

// claim returns a new segment for the caller to fill, or nil if there is no room or another has begun it.
func (r *Reader) claim(slot *atomic.Pointer[segment], size int64) *segment {
	if r.room.Load() < size {
		return nil
	}
	s := new(segment)
	if !slot.CompareAndSwap(nil, s) {
		return nil
	}
	r.room.Add(-size)
	s.pages = r.account.Alloc(int(size))
	return s
}

// Before returns a checkpoint from which a scan gives a record after so many others. Its error is an *Error.
func (r *Reader) Before(p Place) (from formats.Checkpoint, others int, err error) {
	t, number := r.tables[p.File], p.Record/pageRecords
	read := []storage.Read{{File: p.File, Offset: number * t.pageBytes(), Into: make([]byte, t.pageBytes())}}
	r.files.ReadAll(read)
	page := read[0].Into
	if err = read[0].Err; err == nil {
		err = t.verify(page, number)
	}
	if err != nil {
		return nil, 0, &Error{p.File, err}
	}
	first := [2]int64{int64(binary.LittleEndian.Uint64(page)), int64(binary.LittleEndian.Uint64(page[8:]))}
	return formats.CheckpointOf(first), int(p.Record % pageRecords), nil
}

// Close is called once, after every call has returned.
func (r *Reader) Close() {
	r.files.Close()
	for _, segments := range r.segments {
		for i := range segments {
			if s := segments[i].Load(); s != nil {
				s.pages.Release()
			}
		}
	}
}

// Sound reports whether a table's file has the size and the first page that it should.
func (t *Table) Sound(ctx context.Context) bool {
	page := make([]byte, min(t.pageBytes(), t.Size()))
	return t.File.Size == t.Size() && storage.ReadFile(ctx, t.File, page) == nil && t.verify(page, 0) == nil
}
