package plan

import (
	"headrace/core"
	"headrace/core/ops"
)

// Each entry returns a step with its defaults, for a plan's arguments to be decoded over.

var sources = map[string]func() core.Op{
	"from_generator":    func() core.Op { return &ops.Generator{} },
	"range":             func() core.Op { return &ops.Range{} },
	"read_image_folder": func() core.Op { return &ops.ReadImageFolder{} },
	"read_webdataset":   func() core.Op { return &ops.ReadWebDataset{} },
}

var operators = map[string]func() core.Op{
	"batch":         func() core.Op { return &ops.Batch{} },
	"cache":         func() core.Op { return &ops.Cache{} },
	"filter":        func() core.Op { return &ops.Filter{} },
	"ignore_errors": func() core.Op { return &ops.IgnoreErrors{} },
	"interleave":    func() core.Op { return &ops.Interleave{Cycle: 4, Block: 1} },
	"map":           func() core.Op { return &ops.Map{} },
	"prefetch":      func() core.Op { return &ops.Prefetch{} },
	"repeat":        func() core.Op { return &ops.Repeat{} },
	"shard":         func() core.Op { return &ops.Shard{} },
	"shuffle":       func() core.Op { return &ops.Shuffle{} },
	"skip":          func() core.Op { return &ops.Skip{} },
	"take":          func() core.Op { return &ops.Take{} },
	"unbatch":       func() core.Op { return &ops.Unbatch{} },
	"with_options":  func() core.Op { return &ops.WithOptions{} },
}
