package counts

import (
	"context"
	"hash/crc32"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/readahead"
)

// A file whose middle has changed can keep its size, its ends and even its count. Reading from a start
// that has moved would then tear a record. So the bytes about each start are compared when it is used.

const startBytes = 256

// checkAt returns the checksum of the stored bytes about a start. In a compressed file the offset
// means nothing, but the file's ends then change with its middle.
func checkAt(r *storage.Reader, start []int64) (uint32, error) {
	bytes := make([]byte, min(startBytes, r.Size()))
	_, err := r.ReadAt(bytes, max(min(start[1]-startBytes/2, r.Size()-startBytes), 0))
	return crc32.ChecksumIEEE(bytes), err
}

func openForChecks(ctx context.Context, file storage.File) (*storage.Reader, error) {
	return storage.Open(readahead.WithOptions(ctx, readahead.Options{Memory: new(mem.Account)}), file)
}

func (c *Counts) addChecks(ctx context.Context, file storage.File) error {
	if len(c.Starts) == 0 {
		return nil
	}
	r, err := openForChecks(ctx, file)
	if err != nil {
		return err
	}
	defer r.Close()
	c.Checks = make([]uint32, len(c.Starts))
	return parallel.For(ctx, len(c.Starts), 16, func(_ context.Context, i int) (err error) {
		c.Checks[i], err = checkAt(r, c.Starts[i])
		return err
	})
}

// Moved reports whether the start that Before gives for a record is surely not where it was counted.
// Trouble in reading the file is left for the reader to meet.
func (c *Counts) Moved(ctx context.Context, file storage.File, record int64) bool {
	i := c.firstFrom(record+1) - 1
	if i < 0 || len(c.Checks) != len(c.Starts) {
		return false
	}
	r, err := openForChecks(ctx, file)
	if err != nil {
		return false
	}
	defer r.Close()
	check, err := checkAt(r, c.Starts[i])
	return err == nil && check != c.Checks[i]
}
