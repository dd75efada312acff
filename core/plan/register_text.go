package plan

import (
	"headrace/arrowio/csv"
	"headrace/arrowio/jsonl"
	"headrace/arrowio/text"
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	sources["read_csv"] = func() core.Op { return &ops.ReadCSV{Options: csv.Defaults()} }
	sources["read_jsonl"] = func() core.Op { return &ops.ReadJSONL{Options: jsonl.Defaults()} }
	sources["read_text"] = func() core.Op { return &ops.ReadText{Options: text.Defaults()} }
}
