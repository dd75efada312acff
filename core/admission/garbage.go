package admission

import (
	"runtime"
	"runtime/metrics"
)

// CollectGarbage keeps Go's garbage within an eighth of the limit while very many files are open. Their
// parsers and decompressors can fill half of the limit, and the collector would wait for the heap to double.
func (c *Controller) CollectGarbage() {
	if c.openFiles.Load() < max(c.MemoryLimit/4, neverRefused) {
		return
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	if garbage := int64(heap[0].Value.Uint64() - heap[1].Value.Uint64()); garbage > c.MemoryLimit/8 {
		runtime.GC()
	}
}
