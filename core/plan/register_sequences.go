package plan

import (
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ragged"
)

func init() {
	operators["bucket_by_sequence_length"] = func() core.Op { return &ops.Buckets{Window: 100_000} }
	operators["padded_batch"] = func() core.Op { return &ops.PaddedBatch{} }
	operators["pack"] = func() core.Op {
		return &ops.Pack{Packing: ragged.Packing{Segments: true}, Strategy: "concat", Window: 10_000}
	}
}
