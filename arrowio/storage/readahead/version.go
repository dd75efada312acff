package readahead

import (
	"context"
	"errors"
	"hash/crc32"
	"sync"

	"headrace/arrowio/storage/objectstore"
)

// A versionGuard stands in for the version of an object whose server gives none. Such an object could be
// replaced between two requests, by one of the same size. So its first bytes are fetched before the first
// large read, and again after each.
type versionGuard struct {
	mu    sync.Mutex
	known bool
	sum   uint32
}

// read is o.Read, with the check if o needs it. Small reads, as of single rows, would pay too much for it.
func (g *versionGuard) read(ctx context.Context, o *objectstore.Object, p []byte, offset int64) error {
	if !o.Unguarded() || len(p) < minCheckedRead || int64(len(p)) == o.Size {
		return o.Read(ctx, p, offset)
	}
	before, err := g.first(ctx, o)
	if err != nil {
		return err
	} else if err := o.Read(ctx, p, offset); err != nil {
		return err
	}
	after, err := headSum(ctx, o)
	if err == nil && after != before {
		return errRewritten
	}
	return err
}

func (g *versionGuard) first(ctx context.Context, o *objectstore.Object) (_ uint32, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.known {
		g.sum, err = headSum(ctx, o)
		g.known = err == nil
	}
	return g.sum, err
}

func headSum(ctx context.Context, o *objectstore.Object) (uint32, error) {
	head := make([]byte, headBytes)
	err := o.Read(ctx, head, 0)
	return crc32.ChecksumIEEE(head), err
}

const minCheckedRead, headBytes = 16 << 10, 4 << 10

var errRewritten = errors.New("the file was rewritten while it was being read. Run again once it is complete")
