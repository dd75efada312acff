package read

import (
	"maps"
	"slices"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/storage"
	"headrace/core"
)

// WebDataset yields the samples of tar shards.
type WebDataset struct {
	Files
	Columns    []string          `json:"columns"`
	Extensions map[string]string `json:"extensions,omitzero"` // Of the columns that are not named for theirs.
	Limit      storage.Limit     `json:"max_record_bytes"`
}

// Describe implements core.Op.
func (r *WebDataset) Describe(n *core.Node) error {
	err := r.describe(n, webdataset.Wanted, func(files []storage.File) (formats.Format, error) {
		return webdataset.New(files, r.Columns, r.Extensions, r.Limit)
	})
	if len(r.Extensions) > 0 {
		n.Identify("extensions=%q", r.Extensions)
	}
	return err
}

// Project implements rewrite.Projector.
func (r *WebDataset) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns, narrowed.Extensions = names, maps.Clone(r.Extensions)
	maps.DeleteFunc(narrowed.Extensions, func(name, _ string) bool { return !slices.Contains(names, name) })
	return &narrowed
}
