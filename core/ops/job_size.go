package ops

import "headrace/core"

// A job of a source that is read by index fetches about this much.
const (
	FetchBytes     = 256 << 10
	fetchFileBytes = 1 << 20
)

// FetchRows sizes jobs so that a batch downstream is one fetch, which then needs no second copy.
func FetchRows(t core.Table, batchRows int) int {
	if t.RemoteRows > 0 {
		return t.RemoteRows
	}
	if t.Waits {
		return min(max(fetchFileBytes/(t.RowBytes+1), 1), 64)
	}
	return RowsToCopy(t.RowBytes, FetchBytes, batchRows)
}

// RowsToCopy returns how many rows a copying job should take: one batch where batches are large,
// and otherwise a whole number of batches that come to about jobBytes.
func RowsToCopy(rowBytes, jobBytes, batchRows int) int {
	const largestJob = 1 << 30
	rows := max(jobBytes/(rowBytes+core.TagBytes), 1)
	switch {
	case batchRows == 0 || batchRows > largestJob/(rowBytes+core.TagBytes):
		return rows
	case batchRows*rowBytes >= core.LargeElement:
		return batchRows
	}
	return max(rows/batchRows, 1) * batchRows
}

// copyJobBytes is enough to hide what it costs to wake the threads that a job's output passes through.
const copyJobBytes = 2 << 20

// ChunksPerJob returns how many chunks of a size a job that only copies should write.
func ChunksPerJob(s *core.Scope, chunkBytes int) int {
	if !s.Ahead {
		return 1
	}
	return max(int(min(copyJobBytes, s.MemoryLimit/64))/(chunkBytes+1), 1)
}

// GatherBytes is large so that each column is read many times while it is in cache.
const GatherBytes = 2 << 20

// remoteJobs is how many jobs that wait for a network one source runs at first.
const remoteJobs = 24

// OverNetwork starts work that mostly waits as wide as the tuner would in time make it.
func OverNetwork(s *core.Scope, work core.Work, among int) core.Work {
	if s.Ahead {
		work.First, work.Jobs, work.Bytes = remoteJobs, 2*remoteJobs, 0
		if among > 1 {
			work.Streams = among
		}
	}
	return work
}

// ReadAheadBytes is how much one reader of remote files may fetch before it is needed. One thread
// can decode several times what one connection brings.
func ReadAheadBytes(s *core.Scope) int64 {
	return min(int64(max(s.Threads, 8))*(32<<20), 1<<30, s.MemoryLimit/4)
}

// IsNarrowTable reports whether elements are records of many values that each fill only a part of
// a cache line.
func IsNarrowTable(f *core.Properties) bool {
	const leastTableColumns, narrowBytes = 4, 32
	if f.Element == nil || f.Depth > 0 {
		return false
	}
	narrow := 0
	for _, field := range f.Element.Fields {
		if width := field.Type.RowWidth(); width > narrowBytes {
			return false
		} else if width > 0 {
			narrow++
		}
	}
	return narrow >= leastTableColumns
}
