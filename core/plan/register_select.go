package plan

import (
	"headrace/core"
	"headrace/core/ops"
)

func init() { operators["select"] = func() core.Op { return &ops.Select{} } }
