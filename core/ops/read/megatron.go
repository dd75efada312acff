package read

import (
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/megatron"
	"headrace/core"
	"headrace/core/state"
)

// Megatron yields the documents of Megatron-LM's indexed datasets. Its paths are their prefixes.
type Megatron struct{ IndexedFiles }

// Describe implements core.Op.
func (r *Megatron) Describe(n *core.Node) error {
	listing, err := megatron.List(r.Paths)
	if err != nil {
		return err
	}
	r.files = listing.Tokens
	err = r.describe(n, nil, func() (*indexed.Catalog, error) { return megatron.Open(listing, r.Limit) })
	n.Listing = state.NewListing(listing.Files) // States and caches must notice another index too.
	return err
}
