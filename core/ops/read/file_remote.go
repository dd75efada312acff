package read

import (
	"time"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage/readahead"
	"headrace/core"
	"headrace/core/ops"
)

// overNetwork sets the reader up for a remote file, which is one of cycle that are being read.
func (r *fileReader) overNetwork(work core.Work, cycle int) core.Work {
	own := *r.scope
	s := &own
	_, seeks := r.format.(formats.Seeker)
	_, byRow := r.format.(indexed.Cataloged)
	// The other half is for the files that are opened ahead, and the last quarter of the limit for
	// the read-ahead of other steps.
	allowance := readahead.Options{Memory: s.Memory, Limit: s.MemoryLimit / 4 * 3, Whole: !seeks && !byRow, Resumed: r.from != nil}
	if allowance.Whole && len(r.part.stop) > 0 {
		allowance.Stop = r.part.stop[0]
	}
	if s.Ahead {
		allowance.Bytes = min(ops.ReadAheadBytes(s)/2/int64(cycle), s.StreamBytes()/2)
	}
	r.scope, s.Context = s, readahead.WithOptions(s.Context, allowance)
	feed := work.Feed
	work.Feed = func(memory *core.JobMemory) (core.Job, error) {
		defer func(start time.Time) { s.Stage.AddLatency(time.Since(start)) }(time.Now())
		return feed(memory)
	}
	if byRow { // The others do their waiting in Feed.
		return ops.OverNetwork(s, work, cycle)
	}
	return work
}

// partsAhead returns how many parts of the given mean size to open before their turn.
func (f *Files) partsAhead(s *core.Scope, cycle int, partBytes int64) int {
	if f.files[0].Remote() {
		// Parts of one size end together, so each that is open needs one to follow it.
		return int(max(min(ops.ReadAheadBytes(s)/2/(partBytes+1), 64), int64(cycle)))
	}
	// Small files are a block each, so it takes many of them to fill the threads.
	whole, _ := f.wholePartsAhead(s, cycle)
	return max(int(min(max((16<<20)/(partBytes+1), 1), int64(2*s.Threads))), whole)
}
