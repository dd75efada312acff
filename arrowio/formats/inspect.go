package formats

import (
	"context"

	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
)

// Inspect opens the files, several at a time, for read to keep their metadata. It returns each
// file's own error, which counts as damage to that file. An outage is the error of the whole call:
// taken for damage, it would give each process another length.
func Inspect(files []storage.File, read func(i int, r *storage.Reader) error) (damage []error, _ error) {
	damage = make([]error, len(files))
	return damage, parallel.For(context.Background(), len(files), storage.Concurrency(files), func(ctx context.Context, i int) error {
		defer parallel.Recover(&damage[i])
		var r *storage.Reader
		if r, damage[i] = storage.Inspect(ctx, files[i]); damage[i] == nil {
			defer r.Close()
			if damage[i] = read(i, r); r.Failure() != nil {
				return InFile(files[i].Path, r.Failure())
			}
		}
		if storage.IsOutage(damage[i]) {
			return InFile(files[i].Path, damage[i])
		}
		return nil
	})
}
