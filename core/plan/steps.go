package plan

import (
	"headrace/arrowio/formats/csv"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/formats/parquet"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/ragged"
)

// Each entry returns a step with its defaults, for a plan's arguments to be decoded over.

var indexedFiles = ops.IndexedFiles{Limit: indexed.DefaultLimit}

var sources = map[string]func() core.Op{
	"from_arrow":        func() core.Op { return &ops.ArrowStream{} },
	"from_generator":    func() core.Op { return &ops.Generator{} },
	"from_sequence":     func() core.Op { return &ops.Sequence{} },
	"list_files":        func() core.Op { return &ops.ListFiles{} },
	"range":             func() core.Op { return &ops.Range{} },
	"read_arrow":        func() core.Op { return &ops.ReadArrow{IndexedFiles: indexedFiles, MaxDepth: ipc.DefaultDepth} },
	"read_csv":          func() core.Op { return &ops.ReadCSV{Options: csv.Defaults()} },
	"read_image_folder": func() core.Op { return &ops.ReadImageFolder{Limit: storage.DefaultLimit} },
	"read_jsonl":        func() core.Op { return &ops.ReadJSONL{Options: jsonl.Defaults()} },
	"read_npy":          func() core.Op { return &ops.ReadNPY{IndexedFiles: indexedFiles} },
	"read_parquet":      func() core.Op { return &ops.ReadParquet{Options: parquet.DefaultOptions()} },
	"read_text":         func() core.Op { return &ops.ReadText{Options: text.Defaults()} },
	"read_tfrecord":     func() core.Op { return &ops.ReadTFRecord{Limit: storage.DefaultLimit} },
	"read_tokens":       func() core.Op { return &ops.ReadTokens{IndexedFiles: indexedFiles} },
	"read_webdataset":   func() core.Op { return &ops.ReadWebDataset{Limit: storage.DefaultLimit} },
}

var operators = map[string]func() core.Op{
	"batch":                     func() core.Op { return &ops.Batch{} },
	"bucket_by_sequence_length": func() core.Op { return &ops.Buckets{Window: 100_000} },
	"cache":                     func() core.Op { return &ops.Cache{} },
	"collate":                   func() core.Op { return &ops.Collate{} },
	"concatenate":               func() core.Op { return &ops.Concatenate{} },
	"count_records":             func() core.Op { return &ops.CountRecords{} },
	"enumerate":                 func() core.Op { return &ops.Enumerate{} },
	"filter":                    func() core.Op { return &ops.Filter{} },
	"flat_map":                  func() core.Op { return &ops.FlatMap{} },
	"ignore_errors":             func() core.Op { return &ops.IgnoreErrors{} },
	"interleave":                func() core.Op { return &ops.Interleave{Cycle: 4, Block: 1} },
	"map":                       func() core.Op { return &ops.Map{} },
	"pack": func() core.Op {
		return &ops.Pack{Packing: ragged.Packing{Segments: true, Style: ragged.Plain}, Strategy: "concat", Window: 10_000}
	},
	"padded_batch":         func() core.Op { return &ops.PaddedBatch{} },
	"prefetch":             func() core.Op { return &ops.Prefetch{} },
	"random_map":           func() core.Op { return &ops.RandomMap{} },
	"random_split":         func() core.Op { return &ops.RandomSplit{} },
	"repeat":               func() core.Op { return &ops.Repeat{} },
	"sample_from_datasets": func() core.Op { return &ops.Sample{} },
	"select":               func() core.Op { return &ops.Select{} },
	"shard":                func() core.Op { return &ops.Shard{} },
	"shuffle":              func() core.Op { return &ops.Shuffle{} },
	"skip":                 func() core.Op { return &ops.Skip{} },
	"split_by_rank":        func() core.Op { return &ops.SplitByRank{Even: true} },
	"take":                 func() core.Op { return &ops.Take{} },
	"unbatch":              func() core.Op { return &ops.Unbatch{} },
	"with_options":         func() core.Op { return &ops.WithOptions{} },
	"zip":                  func() core.Op { return &ops.Zip{} },
}
