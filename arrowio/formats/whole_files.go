package formats

import (
	"context"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
)

// ReadWhole returns a column of bytes with a row for each file. Remote files are read all at once. errs has an entry
// for each file, and gets the errors of those that cannot be read. A file whose entry is set already is left unread.
func ReadWhole(ctx context.Context, a *mem.Account, files []storage.File, limit storage.Limit, errs []error) column.Column {
	offsets, bounds := mem.Make[int64](a, len(files)+1)
	bounds[0] = 0
	for i, file := range files {
		if errs[i] == nil && file.Size > int64(limit) {
			errs[i] = limit.Exceeded("the file", uint64(file.Size))
		}
		if bounds[i+1] = bounds[i]; errs[i] == nil {
			bounds[i+1] += file.Size
		}
	}
	out := column.Column{Type: column.Scalar(column.Bytes), Len: len(files), Offsets: offsets, Data: a.Alloc(int(bounds[len(files)]))}
	var requests sync.WaitGroup
	for i, file := range files {
		switch {
		case errs[i] != nil:
		case file.Remote():
			requests.Go(func() {
				defer parallel.Recover(&errs[i])
				errs[i] = storage.ReadFile(ctx, file, out.BytesAt(i))
			})
		default:
			errs[i] = storage.ReadFile(ctx, file, out.BytesAt(i))
		}
	}
	requests.Wait()
	return out
}

// Failures lists the rows whose entries of errs are set.
func Failures(errs []error) (failures []Failure) {
	for i, err := range errs {
		if err != nil {
			failures = append(failures, Failure{Row: i, Err: err})
		}
	}
	return failures
}
