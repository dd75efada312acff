package read

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/offsets"
	"headrace/arrowio/storage/readahead"
	"headrace/core"
	"headrace/core/ops"
)

// A recordReader fetches any records of a reader's files, for one pass.
//
// It reads each record's bytes, compares their check, and decodes them together. A record that does not pass
// is read again by a scan from a few records before it. So it fails just as it does when the file is streamed.
type recordReader struct {
	*Files
	scope   *core.Scope
	decoder formats.RandomAccess
	tables  []*offsets.Table
	offsets *offsets.Reader
	data    *storage.OpenFiles
	taggers []ops.Tagger
	limit   int64
}

// rescanBytes is the size of the blocks of a scan for one record.
const rescanBytes = 32 << 10

func (f *Files) newRecordReader(s *core.Scope, tables []*offsets.Table, offsetsBytes int64) *recordReader {
	r := &recordReader{
		Files: f, scope: s, decoder: f.format.(formats.RandomAccess), tables: tables, taggers: make([]ops.Tagger, len(f.files)),
		offsets: offsets.NewReader(s.Context, s.Memory, tables, offsetsBytes), data: storage.NewOpenFiles(s.Context, s.Memory, f.files),
	}
	r.limit = min(int64(r.decoder.RecordLimit()), s.Memory.LargestRecord())
	for i, file := range f.files {
		r.taggers[i] = ops.NewTagger(s, file.UniqueName(), core.FileLocation(file.Path, ops.DescribeRecord(f.format, file)))
	}
	return r
}

func (r *recordReader) close() {
	r.offsets.Close()
	r.data.Close()
}

func placeOf(row int64) offsets.Place {
	return offsets.Place{File: int(row >> recordBits), Record: row & (1<<recordBits - 1)}
}

func (r *recordReader) tag(row int64) core.Tag {
	p := placeOf(row)
	return r.taggers[p.File].Tag(p.Record)
}

// endsFile reports whether a row stands for the damage that ends its file.
func (r *recordReader) endsFile(row int64) bool {
	p := placeOf(row)
	return p.Record >= r.tables[p.File].Records
}

func (r *recordReader) sizeOf(row int64) int {
	if r.endsFile(row) {
		return 0
	}
	entries, err := r.offsets.Find([]offsets.Place{placeOf(row)})
	if err != nil {
		return 0
	}
	return int(min(entries[0].End-entries[0].Offset, r.limit))
}

func (r *recordReader) fetch(rows []int64, emit core.Emit) {
	for len(rows) > 0 {
		n := slices.IndexFunc(rows, r.endsFile)
		if n < 0 {
			n = len(rows)
		}
		if n > 0 {
			r.fetchRecords(rows[:n], emit)
		} else {
			n = 1
			emit(r.endOfFile(rows[0]))
		}
		rows = rows[n:]
	}
}

func (r *recordReader) endOfFile(row int64) *core.Chunk {
	file := placeOf(row).File
	damage := r.counter.Known(file).Damage
	if damage == nil {
		return r.stale(row)
	}
	fault := *core.AsError(damage, core.DataError)
	fault.Message = r.files[file].Path + ": " + fault.Message
	return &core.Chunk{Lead: r.tag(row), Fault: &fault}
}

func (r *recordReader) fetchRecords(rows []int64, emit core.Emit) {
	places := make([]offsets.Place, len(rows))
	for i, row := range rows {
		places[i] = placeOf(row)
	}
	entries, err := r.offsets.Find(places)
	if err != nil {
		for _, row := range rows {
			emit(r.unreadableOffsets(row, err))
		}
		return
	}
	records, failures := r.read(places, entries)
	defer records.Data.Release()
	passes := func(i int) bool {
		record := records.Data.Bytes[records.Start(i):records.Ends[i]]
		return failures[i] == nil && len(record) > 0 && r.decoder.CheckRecord(record) == entries[i].Check
	}
	for first := 0; first < len(rows); {
		end := first
		for end < len(rows) && passes(end) {
			end++
		}
		if end > first {
			r.decode(records, first, rows[first:end], entries[first:end], emit)
		}
		if end < len(rows) && failures[end] != nil {
			emit(ops.FailedRecord(r.scope, r.tag(rows[end]), failures[end]))
		} else if end < len(rows) {
			emit(r.rescan(rows[end], entries[end]))
		}
		first = end + 1
	}
}

// read returns the records' bytes, and why any could not be read. One that is over the limit has none.
// Neighbours in a file share a read.
func (r *recordReader) read(places []offsets.Place, entries []offsets.Entry) (*formats.Records, []error) {
	records := &formats.Records{Ends: make([]int, len(places)), Files: make([]*storage.File, len(places))}
	total := 0
	for i, e := range entries {
		file := &r.files[places[i].File]
		if size := e.End - e.Offset; size > 0 && size <= r.limit && e.End <= file.Size+1 {
			total += int(size)
		}
		records.Ends[i], records.Files[i] = total, file
	}
	records.Data, records.Spare = r.scope.Memory.Alloc(total+formats.SpareBytes), true
	records.Data.Bytes = records.Data.Bytes[:total]
	reads, readOf := make([]storage.Read, 0, len(places)), make([]int, len(places))
	for i, e := range entries {
		into := records.Data.Bytes[records.Start(i):records.Ends[i]]
		if last := len(into) - 1; last >= 0 && e.End > records.Files[i].Size {
			into[last], into = '\n', into[:last]
		}
		if last := len(reads) - 1; last >= 0 && reads[last].File == places[i].File && reads[last].Offset+int64(len(reads[last].Into)) == e.Offset {
			reads[last].Into = reads[last].Into[:len(reads[last].Into)+len(into)]
		} else {
			reads = append(reads, storage.Read{File: places[i].File, Offset: e.Offset, Into: into})
		}
		readOf[i] = len(reads) - 1
	}
	r.data.ReadAll(reads)
	failures := make([]error, len(places))
	for i, read := range readOf {
		failures[i] = reads[read].Err
	}
	return records, failures
}

// decode emits a run of the records, from first on.
func (r *recordReader) decode(all *formats.Records, first int, rows []int64, entries []offsets.Entry, emit core.Emit) {
	run := all
	if end, start := first+len(rows), all.Start(first); len(rows) < len(all.Ends) {
		run = &formats.Records{Data: all.Data.Slice(start, all.Ends[end-1]), Files: all.Files[first:end]}
		defer run.Data.Release()
		for _, recordEnd := range all.Ends[first:end] {
			run.Ends = append(run.Ends, recordEnd-start)
		}
	}
	var decoded decodedRecords
	r.decoder.DecodeRecords(r.scope.Context, r.scope.Memory, run, &decoded)
	if decoded.count != len(rows) { // There is no telling which is which.
		column.ReleaseAll(decoded.parts)
		decoded.parts, decoded.failures = make([]column.Column, len(rows)), nil
	}
	out := &rowSink{r.scope, rows, r.tag, emit}
	for _, part := range decoded.parts {
		if part.Len > 0 {
			out.Rows(part)
			continue
		}
		emit(r.rescan(out.rows[0], entries[len(rows)-len(out.rows)]))
		out.rows = out.rows[1:]
	}
}

// decodedRecords is a formats.Sink that keeps what it is given. A failure is an empty part.
type decodedRecords struct {
	parts    []column.Column
	failures []error // For each part.
	count    int
}

func (d *decodedRecords) Rows(rows column.Column) {
	if rows.Len == 0 {
		rows.Release()
		return
	}
	d.parts, d.failures, d.count = append(d.parts, rows), append(d.failures, nil), d.count+rows.Len
}

func (d *decodedRecords) Fail(err error) {
	d.parts, d.failures, d.count = append(d.parts, column.Column{}), append(d.failures, err), d.count+1
}

// rescan returns one record as a scan gives it.
func (r *recordReader) rescan(row int64, entry offsets.Entry) *core.Chunk {
	s, place := r.scope, placeOf(row)
	from, before, err := r.offsets.Before(place)
	if err != nil {
		return r.unreadableOffsets(row, err)
	}
	ctx := readahead.WithOptions(s.Context, readahead.Options{Memory: s.Memory, Limit: s.MemoryLimit / 4 * 3, Bytes: ops.FetchBytes * 4, Resumed: true})
	scanner, err := r.format.Scan(storage.WithBufferBytes(ctx, rescanBytes), s.Memory, r.files[place.File], from)
	if err == nil {
		defer scanner.Close()
		err = formats.ErrCannotSeek
		if locator, ok := scanner.(formats.Locator); ok {
			err = locator.Locate()
		}
	}
	for err == nil {
		var block formats.Block
		if block, err = scanner.Next(); err != nil {
			break
		}
		var spans []formats.Span
		err = block.(formats.LocatedBlock).Spans(func(span formats.Span) { spans = append(spans, span) })
		if err == nil && before < len(spans) {
			defer block.Release()
			if spans[before].Offset != entry.Offset || spans[before].Check != entry.Check {
				return r.stale(row)
			}
			return r.pick(row, block, before)
		}
		block.Release()
		before -= len(spans)
	}
	if s.Context.Err() != nil || !errors.Is(err, io.EOF) && !core.AsError(err, core.DataError).OfElement() {
		return ops.FailedRecord(s, r.tag(row), err)
	}
	return r.stale(row) // The scan that found the offsets got further.
}

// pick decodes a block, and returns the record that has so many before it.
func (r *recordReader) pick(row int64, block formats.Block, before int) (picked *core.Chunk) {
	var decoded decodedRecords
	block.Decode(&decoded)
	defer column.ReleaseAll(decoded.parts)
	out := &rowSink{r.scope, []int64{row}, r.tag, func(c *core.Chunk) { picked = c }}
	for i, part := range decoded.parts {
		switch {
		case before >= max(part.Len, 1):
			before -= max(part.Len, 1)
			continue
		case part.Len == 0:
			out.Fail(decoded.failures[i])
		default:
			out.Rows(column.Own(r.scope.Memory, part.Slice(before, before+1)))
		}
		return picked
	}
	return r.stale(row)
}

func (r *recordReader) stale(row int64) *core.Chunk {
	p := placeOf(row)
	return r.distrust(row, p.File, fmt.Sprintf("record %d is not where it was when the file's offsets were found, so the file has changed", p.Record))
}

func (r *recordReader) unreadableOffsets(row int64, err error) *core.Chunk {
	var failed *offsets.Error
	if r.scope.Context.Err() != nil || storage.IsOutage(err) || !errors.As(err, &failed) {
		return ops.FailedRecord(r.scope, r.tag(row), err)
	}
	return r.distrust(row, failed.File, fmt.Sprintf("its offsets in %s are damaged or have been replaced (%s)", r.tables[failed.File].File.Path, err))
}

// distrust ends the pass, since no other record of the file can be relied on either.
func (r *recordReader) distrust(row int64, file int, cause string) *core.Chunk {
	r.counter.Forget(file)
	fault := core.Errorf(core.DataError, "%s: %s. If there is an index beside it, call write_index() again. Then build the dataset anew.",
		r.files[file].Path, cause)
	fault.Outage = true
	return &core.Chunk{Lead: r.tag(row), Fault: fault}
}
