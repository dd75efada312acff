package compression

import (
	"sync"

	"github.com/DataDog/zstd"
)

// A dropped context frees its C memory in a finalizer.
var wholeContexts = sync.Pool{New: func() any { return zstd.NewCtx() }}

// ExpandZstd decompresses all of src into dst, and returns how much it wrote.
func ExpandZstd(dst, src []byte) (int, error) {
	context := wholeContexts.Get().(zstd.Ctx)
	defer wholeContexts.Put(context)
	return context.DecompressInto(dst, src)
}

// CompressZstd returns src as one frame, at level 1. It uses dst if that is large enough.
func CompressZstd(dst, src []byte) ([]byte, error) {
	context := wholeContexts.Get().(zstd.Ctx)
	defer wholeContexts.Put(context)
	return context.CompressLevel(dst, src, 1)
}
