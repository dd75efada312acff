package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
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

func (f *Files) allFiles() []int { return asInts(ops.Consecutive(0, len(f.files))) }

// count counts the files that their format does not. afresh is for write_index, and also stores their offsets.
func (f *Files) count(s *core.Scope, share core.RankShare, afresh bool) error {
	if f.counter == nil || !afresh && f.Records() != core.UnknownLength {
		return nil
	}
	return f.survey(s, share, f.allFiles(), afresh, func(census *counts.Lookup, file int) error {
		err := formats.ErrCannotSeek
		if afresh {
			err = census.Locate(file)
		}
		if errors.Is(err, formats.ErrCannotSeek) {
			err = census.Count(file)
		}
		if err == nil && afresh {
			err = census.AddTypes(file, max(s.Threads/len(f.files), 1))
		}
		switch {
		case err == nil:
			return nil
		case share.World > 1 && !errors.As(err, new(counts.WriteError)):
			err = fmt.Errorf("the ranks cannot agree on their shares, because a file's records cannot be counted. %w", err)
		case !errors.As(err, new(counts.WriteError)):
			err = fmt.Errorf("a file's records cannot be counted. %w", err)
		}
		return core.AsError(err, core.DataError)
	})
}

// locate makes the offsets of some files known, or returns formats.ErrCannotSeek. That is also its answer for
// a file that cannot be opened, so that streaming meets the failure in its place.
func (f *Files) locate(s *core.Scope, share core.RankShare, files []int) error {
	if n := int64(len(files)); share.World == 1 && n > 1 { // Other processes may be scanning them too.
		share = core.RankShare{Rank: rand.Int64N(n), World: n}
	}
	return f.survey(s, share, files, false, func(census *counts.Lookup, file int) error {
		if err := census.Locate(file); storage.IsOutage(err) {
			return core.AsError(err, core.DataError)
		} else if err != nil {
			return formats.ErrCannotSeek
		}
		return nil
	})
}

// survey looks into some files, several at a time. Each rank begins at a file of its own, so
// ranks on one host find most of the others' results kept by the time that they get there.
func (f *Files) survey(s *core.Scope, share core.RankShare, files []int, afresh bool, look func(*counts.Lookup, int) error) error {
	progress := newScanProgress(s, f.files, files)
	census := &counts.Lookup{Counter: f.counter, Memory: s.Memory, Recount: afresh, Progress: progress.reach}
	first, fed := int(int64(len(files))*share.Rank/share.World), 0
	looking, _ := s.Branch(func(s *core.Scope) (core.Stream, error) {
		census.Context = s.Context
		work := s.NativeWork(func() (core.Job, error) {
			if fed == len(files) {
				return nil, io.EOF
			}
			file := files[(first+fed)%len(files)]
			fed++
			return func(core.Emit) error {
				err := look(census, file)
				if progress.reach(file, f.files[file].Size); s.Context.Err() != nil {
					return context.Cause(s.Context)
				}
				return err
			}, nil
		}, nil)
		if f.files[0].Remote() {
			work = ops.OverNetwork(s, work, 3)
		}
		return s.Start(work), nil
	})
	err := ops.Drain(looking)
	if err := census.BadIndex.Load(); err != nil {
		s.Notices.Warn(fmt.Sprintf("%s: %s.", s.Node.Name, *err))
	}
	if err := census.NotSaved.Load(); err != nil {
		s.Notices.Log(fmt.Sprintf("The files' counts cannot be kept for next time: %s. Set HEADRACE_CACHE_DIR to a "+
			"folder that can be written, or call write_index() once.", *err))
	}
	if n := census.Scanned.Load(); n > 0 && f.files[0].Remote() && !afresh && err == nil {
		s.Notices.Log(fmt.Sprintf("%d remote files were read to count their records. Call write_index() on the reader "+
			"once, and no host will have to.", n))
	}
	return err
}
