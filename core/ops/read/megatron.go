package read

import (
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/megatron"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/state"
)

// Megatron yields the documents of Megatron-LM's indexed datasets. Its paths are their prefixes.
type Megatron struct {
	IndexedFiles

	listed []storage.File // Of both kinds.
}

// Describe implements core.Op.
func (r *Megatron) Describe(n *core.Node) error {
	listing, err := r.list()
	if err != nil {
		return err
	}
	r.files, r.listed = listing.Tokens, listing.Files
	err = r.describe(n, nil, func() (*indexed.Catalog, error) { return megatron.Open(listing, r.Limit) })
	n.Listing = state.NewListing(listing.Files) // States and caches must notice another index too.
	return err
}

func (r *Megatron) list() (*megatron.Listing, error) {
	if r.listed != nil { // A copy keeps its listing.
		return megatron.Pair(r.listed)
	}
	return megatron.List(r.Paths)
}
