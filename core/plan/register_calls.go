package plan

import (
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	sources["from_sequence"] = func() core.Op { return &ops.Sequence{} }
	operators["random_map"] = func() core.Op { return &ops.RandomMap{} }
}
