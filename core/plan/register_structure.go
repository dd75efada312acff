package plan

import (
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	operators["concatenate"] = func() core.Op { return &ops.Concatenate{} }
	operators["enumerate"] = func() core.Op { return &ops.Enumerate{} }
	operators["flat_map"] = func() core.Op { return &ops.FlatMap{} }
	operators["random_split"] = func() core.Op { return &ops.RandomSplit{} }
	operators["sample_from_datasets"] = func() core.Op { return &ops.Sample{} }
	operators["zip"] = func() core.Op { return &ops.Zip{} }
}
