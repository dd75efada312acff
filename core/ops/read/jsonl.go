package read

import (
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/storage"
	"headrace/core"
)

// JSONL yields the objects of JSON Lines files.
type JSONL struct {
	Files
	jsonl.Options
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *JSONL) Describe(n *core.Node) error {
	r.readsInFeed = true
	return r.describe(n, jsonl.Wanted, func(files []storage.File) (formats.Format, error) {
		n.Identify("encoding=%q", r.Encoding)
		return jsonl.New(files, r.Columns, r.Options, r.typeSurvey(n))
	})
}

// Project implements rewrite.Projector.
func (r *JSONL) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
