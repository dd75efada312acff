package plan

import (
	"headrace/arrowio/indexed"
	"headrace/arrowio/ipc"
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	files := ops.IndexedFiles{Limit: indexed.DefaultLimit}
	sources["from_arrow"] = func() core.Op { return &ops.ArrowStream{} }
	sources["read_arrow"] = func() core.Op { return &ops.ReadArrow{IndexedFiles: files, MaxDepth: ipc.DefaultDepth} }
	sources["read_npy"] = func() core.Op { return &ops.ReadNPY{IndexedFiles: files} }
	sources["read_tokens"] = func() core.Op { return &ops.ReadTokens{IndexedFiles: files} }
}
