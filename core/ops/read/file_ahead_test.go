package read

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"headrace/arrowio/storage"
	"headrace/core"
)

func TestManyThreadsReadWholeFilesAheadWithinABudget(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		threads, cycle   int
		fileBytes, limit int64
		parts, window    int
	}{
		"two threads need one scanner":     {2, 1, mib, 8192 * mib, 0, 0},
		"a scanner for every two threads":  {16, 1, 10 * mib, 8192 * mib, 7, 32 * mib},
		"open files count as scanners":     {16, 8, 10 * mib, 8192 * mib, 0, 0},
		"as many as the budget holds":      {64, 1, 120 * mib, 8192 * mib, 7, 128 * mib},
		"none that a window cannot hold":   {64, 1, 600 * mib, 8192 * mib, 0, 0},
		"an eighth of the limit, at worst": {64, 1, 15 * mib, 256 * mib, 1, 16 * mib},
	} {
		f := &Files{readsInFeed: true}
		f.files, f.parts, f.bytes = make([]storage.File, 100), make([]filePart, 100), 100*c.fileBytes
		s := &core.Scope{Run: &core.Run{Threads: c.threads}, Ahead: true}
		s.MemoryLimit, s.Streams = c.limit, c.cycle
		parts, window := f.wholePartsAhead(s, c.cycle)
		assert.Equal(t, []int{c.parts, c.window}, []int{parts, window}, name)
	}
}
