package plan

import (
	"headrace/arrowio/parquet"
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	sources["read_parquet"] = func() core.Op { return &ops.ReadParquet{Options: parquet.DefaultOptions()} }
}
