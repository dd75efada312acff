package storage

import (
	"context"
	"errors"
	"hash/crc32"
	"sync"

	"headrace/arrowio/storage/readahead"
)

// A format that keeps something of a local file, such as its footer, would turn new contents of the
// same size into wrong rows. A file's time alone cannot tell, since people touch files to keep them
// from being purged. So once the time has changed, the bytes that the format went by are compared.
type inspectedBytes struct {
	mu       sync.Mutex
	sums     map[readahead.Range]uint32
	modified int64 // When the file was last known to have them.
}

// Inspect is Open for a format that will keep what it reads.
func Inspect(ctx context.Context, file File) (*Reader, error) {
	r, err := Open(ctx, file)
	if err == nil {
		r.inspected = file.inspected
	}
	return r, err
}

func (k *inspectedBytes) note(p []byte, offset int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sums == nil {
		k.sums = map[readahead.Range]uint32{}
	}
	g := readahead.Range{Offset: offset, Size: int64(len(p))}
	if _, known := k.sums[g]; !known {
		k.sums[g] = crc32.ChecksumIEEE(p)
	}
}

func (k *inspectedBytes) check(r *Reader, modified int64) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if modified == k.modified {
		return nil
	}
	for g, sum := range k.sums {
		now := make([]byte, g.Size)
		if _, err := r.ReadAt(now, g.Offset); err != nil {
			return err
		} else if crc32.ChecksumIEEE(now) != sum {
			return errors.New("the file has been rewritten since the dataset read its metadata. Create the dataset again")
		}
	}
	k.modified = modified
	return nil
}
