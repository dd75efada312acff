package read

import (
	"encoding/json"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/csv"
	"headrace/arrowio/storage"
	"headrace/core"
)

// CSV yields the rows of tables of delimited text.
type CSV struct {
	Files
	csv.Options
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *CSV) Describe(n *core.Node) error {
	r.readsInFeed = true
	return r.describe(n, csv.Wanted, func(files []storage.File) (formats.Format, error) {
		// The element's type stands for the dtypes, and what only lifts a refusal may be changed before a restore.
		shaping := r.Options
		shaping.Dtypes, shaping.MaxRecordBytes, shaping.QuoteGiven = column.Declared{}, 0, false
		arguments, _ := json.Marshal(shaping)
		n.Identify("%s", arguments)
		return csv.New(files, r.Columns, r.Options, r.typeSurvey(n), n.Warn)
	})
}

// Project implements rewrite.Projector.
func (r *CSV) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}
