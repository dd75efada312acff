package plan

import (
	"headrace/arrowio/text"
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	sources["read_text"] = func() core.Op { return &ops.ReadText{Options: text.Defaults()} }
}
