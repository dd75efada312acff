package read

import (
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/storage"
	"headrace/core"
)

// JSON yields the objects of files that each hold one JSON array.
type JSON struct {
	Files
	jsonl.ArrayOptions
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *JSON) Describe(n *core.Node) error {
	r.readsInFeed = true
	return r.describe(n, jsonl.WantedArrays, func(files []storage.File) (formats.Format, error) {
		if n.Identify("encoding=%q", r.Encoding); r.Field != nil {
			n.Identify("field=%q", *r.Field)
		}
		return jsonl.NewArrays(files, r.Columns, r.ArrayOptions, r.typeSurvey(n))
	})
}

// Project implements rewrite.Projector.
func (r *JSON) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
