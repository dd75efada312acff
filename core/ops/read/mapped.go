package read

import (
	"headrace/arrowio/storage"
	"headrace/core"
)

// A larger record costs far more than its system call.
const mostMappedBytes = 16 << 10

// mapFiles returns the fast path for fetching records of about so many bytes at random, or nil.
// Smaller ones are held in memory where they fit, or share a read with their neighbours.
func (f *Files) mapFiles(s *core.Scope, recordBytes int) *storage.MappedFiles {
	if !s.Optimize || recordBytes < worthALocalRead || recordBytes > mostMappedBytes {
		return nil
	}
	return storage.MapFiles(s.Context, f.files, s.MemoryLimit/4/int64(max(s.Streams, 1)), s.AddWorking)
}
