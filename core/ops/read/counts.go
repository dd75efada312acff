package read

import (
	"context"
	"fmt"
	"io"

	"headrace/arrowio/storage/counts"
	"headrace/core"
	"headrace/core/ops"
)

// Records implements rewrite.ShareReader.
func (f *Files) Records() (records int64) {
	for _, part := range f.parts {
		if f.counter != nil && f.counter.Known(part.file) == nil {
			return core.UnknownLength
		}
		part = f.counted(part)
		records += part.end - part.first
	}
	return records
}

// counted returns a part with its records, whatever the format. Its file must have been counted.
func (f *Files) counted(part filePart) filePart {
	if f.counter != nil {
		part.end = f.counter.Known(part.file).Records
	}
	return part
}

// count counts the files that their format does not. Each rank begins at a file of its own, so
// ranks on one host find most of the others' counts kept by the time that they get there.
func (f *Files) count(s *core.Scope, share core.RankShare, afresh bool) error {
	if f.counter == nil || !afresh && f.Records() != core.UnknownLength {
		return nil
	}
	census := &counts.Lookup{Counter: f.counter, Memory: s.Memory, Recount: afresh}
	first, fed := int(int64(len(f.files))*share.Rank/share.World), 0
	counting, _ := s.Branch(func(s *core.Scope) (core.Stream, error) {
		census.Context = s.Context
		work := s.NativeWork(func() (core.Job, error) {
			if fed == len(f.files) {
				return nil, io.EOF
			}
			file := (first + fed) % len(f.files)
			fed++
			return func(core.Emit) error { return countError(s, census.Count(file)) }, nil
		}, nil)
		if f.files[0].Remote() {
			work = ops.OverNetwork(s, work, 3)
		}
		return s.Start(work), nil
	})
	if err := ops.Drain(counting); err != nil {
		return err
	}
	if err := census.BadIndex.Load(); err != nil {
		s.Notices.Warn(fmt.Sprintf("%s: %s.", s.Node.Name, *err))
	}
	if err := census.NotSaved.Load(); err != nil {
		s.Notices.Log(fmt.Sprintf("The files' counts cannot be kept for next time: %s. Set HEADRACE_CACHE_DIR to a "+
			"folder that can be written, or call write_index() once.", *err))
	}
	if n := census.Scanned.Load(); n > 0 && f.files[0].Remote() && !afresh {
		s.Notices.Log(fmt.Sprintf("%d remote files were read to count their records. Call write_index() on the reader "+
			"once, and no host will have to.", n))
	}
	return nil
}

func countError(s *core.Scope, err error) error {
	switch {
	case s.Context.Err() != nil:
		return context.Cause(s.Context)
	case err != nil:
		return core.AsError(fmt.Errorf("the ranks cannot agree on their shares, because a file's records cannot be counted. %w", err), core.DataError)
	}
	return nil
}
