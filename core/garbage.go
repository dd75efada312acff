package core

import (
	"runtime"
	"runtime/metrics"
)

// collectGarbage keeps Go's garbage within an eighth of the limit while very many files are open. Their
// parsers and decompressors can fill half of the limit, and the collector would wait for the heap to double.
func (r *Run) collectGarbage() {
	if r.ledger.open.Load() < max(r.MemoryLimit/4, neverRefused) {
		return
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	if garbage := int64(heap[0].Value.Uint64() - heap[1].Value.Uint64()); garbage > r.MemoryLimit/8 {
		runtime.GC()
	}
}
