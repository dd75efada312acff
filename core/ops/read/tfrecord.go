package read

import (
	"encoding/json"
	"slices"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/tfrecord"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/random"
)

// TFRecord yields the records of TFRecord files: raw or, given features, parsed as Examples.
type TFRecord struct {
	Files
	Features []tfrecord.Feature `json:"features"`
	Limit    storage.Limit      `json:"max_record_bytes"`

	Columns []string `json:"-"` // The features that a select keeps, or nil for all.
}

// Describe implements core.Op.
func (r *TFRecord) Describe(n *core.Node) error {
	features := r.Features
	if r.Columns != nil {
		features = slices.DeleteFunc(slices.Clone(features), func(f tfrecord.Feature) bool {
			return !slices.Contains(r.Columns, f.Name)
		})
	}
	r.readsInFeed = true
	err := r.describe(n, tfrecord.Wanted, func([]storage.File) (formats.Format, error) {
		return tfrecord.New(features, r.Limit)
	})
	if err != nil {
		return err
	}
	// Defaults shape the output, and the element's type does not show them.
	text, err := json.Marshal(features)
	n.Identify("features %016x", random.HashText(string(text)))
	return err
}

// Project implements rewrite.Projector.
func (r *TFRecord) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
