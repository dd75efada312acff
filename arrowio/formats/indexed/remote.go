package indexed

import (
	"cmp"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/readahead"
)

// What a Reader does otherwise where each read waits for a network: it makes them all at once.

const (
	maxRequests = 64
	requestSize = 2 << 20
)

// RemoteRows returns how many rows one job should fetch from remote files. After a shuffle each may
// be a request of its own, so they are not many.
func (t *Table) RemoteRows() int { return min(BlockRows(t.RowBytes()), 4096) }

// inParallel runs n tasks, each with a Reader of its own, and returns their errors. What they charge
// is taken from r's budget afterwards.
func (r *Reader) inParallel(n int, task func(*Reader, int) error) []error {
	before, left := r.left, make([]int, n)
	errs := parallel.Errors(n, maxRequests, func(i int) error {
		own := &Reader{Memory: r.Memory, files: r.files, limit: r.limit, left: before}
		defer own.Close()
		err := task(own, i)
		left[i] = own.left
		return err
	})
	for i := range n {
		if errs[i] == nil {
			errs[i] = r.Charge(1, before-left[i])
		}
	}
	return errs
}

// Fields returns what read gives for each of n fields, also beside the error of the first that fails.
func (r *Reader) Fields(n int, read func(*Reader, int) (column.Column, error)) ([]column.Column, error) {
	fields := make([]column.Column, n)
	task := func(r *Reader, i int) (err error) {
		fields[i], err = read(r, i)
		return err
	}
	if r.files != nil && r.files.remote && n > 1 {
		return fields, cmp.Or(r.inParallel(n, task)...)
	}
	for i := range n {
		if err := task(r, i); err != nil {
			return fields, err
		}
	}
	return fields, nil
}

// A remoteRead is some bytes of a file, and where they go.
type remoteRead struct {
	file *storage.File
	at   int
	into []byte
}

func (c remoteRead) end() int { return c.at + len(c.into) }

// requestRuns is copyRuns for sources of which some are remote.
func (r *Reader) requestRuns(dst []byte, sources []Region, runs []Run, width int) error {
	var all []remoteRead
	for _, run := range runs {
		g := &sources[run.Source]
		at, into := g.at+run.From*width, dst[:run.Len()*width]
		if dst = dst[len(into):]; g.memory != nil {
			copy(into, g.memory.Bytes[at:])
		} else {
			all = append(all, remoteRead{g.file, at, into})
		}
	}
	slices.SortFunc(all, func(a, b remoteRead) int {
		return cmp.Or(cmp.Compare(a.file.Path, b.file.Path), cmp.Compare(a.at, b.at))
	})
	var requests [][]remoteRead
	var ends []int
	for len(all) > 0 {
		n, end := 1, all[0].end()
		for ; n < len(all) && all[n].file.Path == all[0].file.Path && all[n].at <= end+readahead.WorthARequest &&
			all[n].end()-all[0].at <= requestSize; n++ {
			end = max(end, all[n].end())
		}
		requests, ends, all = append(requests, all[:n]), append(ends, end), all[n:]
	}
	return cmp.Or(r.inParallel(len(requests), func(r *Reader, i int) error {
		first := requests[i][0]
		if len(requests[i]) == 1 {
			return r.pread(first.into, first.file, first.at)
		}
		span := r.Memory.Alloc(ends[i] - first.at)
		defer span.Release()
		err := r.pread(span.Bytes, first.file, first.at)
		for _, c := range requests[i] {
			copy(c.into, span.Bytes[c.at-first.at:])
		}
		return err
	})...)
}

// Expect fetches regions of one file together, for the reads that come before release is called.
func (r *Reader) Expect(regions []Region) (release func()) {
	var file *storage.File
	var ranges []readahead.Range
	for _, g := range regions {
		if g.file != nil && g.file.Remote() {
			file, ranges = g.file, append(ranges, readahead.Range{Offset: int64(g.at), Size: int64(g.size)})
		}
	}
	if file == nil || r.enter(file) != nil {
		return func() {}
	}
	return r.open.Expect(ranges...).Release
}
