package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/readahead"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/state"
)

// unversionedContents hashes the files whose store gives nothing by which to tell that they have
// changed, and returns nil if there are none. It downloads them once for the life of the dataset.
func (d *diskCache) unversionedContents(s *core.Scope, listing *state.Listing) []byte {
	if known, ok := d.digests.Load(listing); ok {
		return known.([]byte)
	}
	if !slices.ContainsFunc(listing.Files, storage.File.Unversioned) {
		return nil
	}
	ctx := readahead.WithOptions(s.Context, readahead.Options{
		Memory: s.Memory, Limit: s.MemoryLimit / 2, Bytes: ops.ReadAheadBytes(s) / 2, Whole: true,
	})
	hash := sha256.New()
	if storage.HashUnversioned(ctx, hash, listing.Files) != nil {
		// No stored entry matches this, so the pass reads the files and reports what is wrong.
		return []byte(rand.Text())
	}
	digest := hash.Sum(nil)
	d.digests.Store(listing, digest)
	return digest
}
