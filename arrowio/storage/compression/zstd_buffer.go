package compression

import (
	"sync"

	"github.com/DataDog/zstd"

	"headrace/arrowio/unzstd"
)

// A dropped context frees its C memory in a finalizer.
var bufferContexts = sync.Pool{New: func() any { return zstd.NewCtx() }}

// DecompressZstd decompresses all of src into dst, and returns how much it wrote.
func DecompressZstd(dst, src []byte) (int, error) {
	if n, ok := unzstd.Frame(dst, src); ok {
		return n, nil
	}
	context := bufferContexts.Get().(zstd.Ctx)
	defer bufferContexts.Put(context)
	return context.DecompressInto(dst, src)
}

// CompressZstd returns src as one frame, at level 1. It uses dst if that is large enough.
func CompressZstd(dst, src []byte) ([]byte, error) {
	context := bufferContexts.Get().(zstd.Ctx)
	defer bufferContexts.Put(context)
	return context.CompressLevel(dst, src, 1)
}
