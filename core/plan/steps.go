package plan

import (
	"headrace/arrowio/formats/coco"
	"headrace/arrowio/formats/csv"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/formats/parquet"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops/batch"
	"headrace/core/ops/cache"
	"headrace/core/ops/combine"
	"headrace/core/ops/describe"
	"headrace/core/ops/read"
	"headrace/core/ops/shuffle"
	"headrace/core/ops/source"
	"headrace/core/ops/split"
	"headrace/core/ops/transform"
	"headrace/core/ops/write"
	"headrace/core/ragged"
)

// Each entry returns a step with its defaults, for a plan's arguments to be decoded over.

var indexedFiles = read.IndexedFiles{Limit: indexed.DefaultLimit}

var everyBatch = transform.Mixing{P: 1}

var sources = map[string]func() core.Op{
	"from_arrow":        func() core.Op { return &source.ArrowStream{} },
	"from_generator":    func() core.Op { return &source.Generator{} },
	"from_sequence":     func() core.Op { return &source.Sequence{} },
	"group":             func() core.Op { return &combine.Group{} },
	"identify_files":    func() core.Op { return &read.IdentifyFiles{} },
	"list_files":        func() core.Op { return &read.ListFiles{} },
	"range":             func() core.Op { return &source.Range{} },
	"read_arrow":        func() core.Op { return &read.Arrow{IndexedFiles: indexedFiles, MaxDepth: ipc.DefaultDepth} },
	"read_csv":          func() core.Op { return &read.CSV{Options: csv.Defaults()} },
	"read_coco":         func() core.Op { return &read.COCO{Options: coco.Options{Options: text.Defaults()}} },
	"read_image_folder": read.NewImageFolder,
	"read_audio_folder": read.NewAudioFolder,
	"read_json":         func() core.Op { return &read.JSON{ArrayOptions: jsonl.ArrayOptions{Options: jsonl.Defaults()}} },
	"read_jsonl":        func() core.Op { return &read.JSONL{Options: jsonl.Defaults()} },
	"read_megatron":     func() core.Op { return &read.Megatron{IndexedFiles: indexedFiles} },
	"read_npy":          func() core.Op { return &read.NPY{IndexedFiles: indexedFiles} },
	"read_parquet":      func() core.Op { return &read.Parquet{Options: parquet.DefaultOptions()} },
	"read_text":         func() core.Op { return &read.Text{Options: text.Defaults()} },
	"read_tfrecord":     func() core.Op { return &read.TFRecord{Limit: storage.DefaultLimit} },
	"read_tokens":       func() core.Op { return &read.Tokens{IndexedFiles: indexedFiles} },
	"read_webdataset":   func() core.Op { return &read.WebDataset{Limit: storage.DefaultLimit} },
}

var operators = map[string]func() core.Op{
	"batch":                     func() core.Op { return &batch.Batch{} },
	"batch_by_budget":           func() core.Op { return &batch.Budget{} },
	"batch_by_sizes":            func() core.Op { return &batch.Sizes{} },
	"bucket_by_sequence_length": func() core.Op { return &batch.Buckets{Window: 100_000} },
	"cache":                     func() core.Op { return &cache.Cache{} },
	"choose_from_datasets":      func() core.Op { return &combine.Choose{StopOnEmpty: true} },
	"collate":                   func() core.Op { return &batch.Collate{} },
	"concatenate":               func() core.Op { return &combine.Concatenate{} },
	"with_length":               func() core.Op { return &read.WithLength{} },
	"count_cached":              func() core.Op { return &cache.Count{} },
	"count_records":             func() core.Op { return &read.CountRecords{} },
	"cutmix":                    func() core.Op { return &transform.CutMix{Mixing: everyBatch, Alpha: 1} },
	"describe":                  func() core.Op { return &describe.Describe{MaxVocabulary: describe.DefaultVocabulary} },
	"drop":                      func() core.Op { return &transform.Drop{Strict: true} },
	"enumerate":                 func() core.Op { return &transform.Enumerate{} },
	"filter":                    func() core.Op { return &transform.Filter{} },
	"flat_map":                  func() core.Op { return &combine.FlatMap{} },
	"group_by_window":           func() core.Op { return &combine.GroupByWindow{} },
	"ignore_errors":             func() core.Op { return &transform.IgnoreErrors{} },
	"interleave":                func() core.Op { return &combine.Interleave{Cycle: 4, Block: 1} },
	"key_by":                    func() core.Op { return &transform.KeyBy{} },
	"map":                       func() core.Op { return &transform.Map{} },
	"mixup":                     func() core.Op { return &transform.MixUp{Mixing: everyBatch, Alpha: 1} },
	"mixup_or_cutmix": func() core.Op {
		return &transform.MixUpOrCutMix{Mixing: everyBatch, MixUpAlpha: 0.8, CutMixAlpha: 1, SwitchProb: 0.5}
	},
	"pack": func() core.Op {
		return &batch.Pack{Packing: ragged.Packing{Segments: true}, Strategy: "concat", Window: 10_000}
	},
	"padded_batch":         func() core.Op { return &batch.PaddedBatch{} },
	"prefetch":             func() core.Op { return &transform.Prefetch{} },
	"random_map":           func() core.Op { return &transform.RandomMap{} },
	"random_split":         func() core.Op { return &split.Random{} },
	"rename":               func() core.Op { return &transform.Rename{} },
	"repeat":               func() core.Op { return &transform.Repeat{} },
	"repeat_each":          func() core.Op { return &transform.RepeatEach{} },
	"run_lengths":          func() core.Op { return &batch.RunLengths{} },
	"sample":               func() core.Op { return &shuffle.Sample{} },
	"sample_from_datasets": func() core.Op { return &combine.Sample{} },
	"scan":                 func() core.Op { return &transform.Scan{} },
	"select":               func() core.Op { return &transform.Select{} },
	"shard":                func() core.Op { return &split.Shard{} },
	"shuffle":              func() core.Op { return &shuffle.Shuffle{} },
	"skip":                 func() core.Op { return &transform.Skip{} },
	"sliding_window":       func() core.Op { return &batch.SlidingWindow{Shift: 1, Stride: 1} },
	"split_by_rank":        func() core.Op { return &split.ByRank{Even: true} },
	"take":                 func() core.Op { return &transform.Take{} },
	"take_while":           func() core.Op { return &transform.TakeWhile{} },
	"unbatch":              func() core.Op { return &batch.Unbatch{} },
	"unique":               func() core.Op { return &transform.Unique{} },
	"with_options":         func() core.Op { return &transform.WithOptions{} },
	"write_parquet":        func() core.Op { return &write.Parquet{Compression: "zstd"} },
	"write_tokens":         func() core.Op { return &write.Tokens{} },
	"write_webdataset":     func() core.Op { return &write.WebDataset{} },
	"zip":                  func() core.Op { return &combine.Zip{} },
}
