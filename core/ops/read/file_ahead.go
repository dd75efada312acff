package read

import "headrace/core"

// A file's scanner reads it on one thread. That is a sixth of all the work for a TFRecord file, and most of it for a
// compressed one, so one file keeps only a few threads busy. With more threads, the next files are therefore read
// meanwhile. A scanner stops when its window is full, so each window must be able to hold its whole file.
const (
	threadsForScanner   = 2
	aheadBytesForThread = 16 << 20
	mostJobsInPart      = 1 << 12
)

// wholePartsAhead returns how many local parts to read whole before their turn, and the bytes of each one's window.
func (f *Files) wholePartsAhead(s *core.Scope, cycle int) (parts, windowBytes int) {
	if !f.readsInFeed || !s.Ahead || s.Streams > cycle || f.files[0].Remote() {
		return 0, 0
	}
	budget := min(int64(s.Threads)*aheadBytesForThread, s.MemoryLimit/8)
	scanners := min(s.Threads/threadsForScanner, len(f.parts), int(budget/(f.bytes/int64(len(f.parts))+1)))
	if scanners <= cycle {
		return 0, 0
	}
	return scanners - cycle, int(budget) / scanners
}
