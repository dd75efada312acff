package read

import (
	"errors"
	"fmt"
	"io"
	"sort"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/core"
	"headrace/core/rewrite"
)

// CheckRuns implements rewrite.RunReader.
func (f *Files) CheckRuns(n *core.Node, length int64, inOrder bool) error {
	if inOrder && (f.Shuffle || f.cycle() > 1) {
		return errors.New("blocks reads the files in an order of its own, which would change the records that the steps " +
			"before it keep. Leave out the reader's shuffle_files and cycle_length")
	}
	seeker, seeks := f.format.(formats.Seeker)
	if !seeks && !f.MaySeek() {
		return f.cannotSeek()
	}
	if _, byRow := f.format.(indexed.Cataloged); byRow || !seeks || !f.files[0].Remote() {
		return nil
	}
	groups := int64(0)
	for _, file := range f.files {
		groups += int64(len(seeker.Groups(file)))
	}
	if rows := f.Records() / max(groups, 1); rows/3 >= length {
		n.Warn("shuffle: its runs have %d rows and the files' row groups about %d. A remote row group is fetched whole, so each will be "+
			"fetched about %d times an epoch. Make buffer_size / blocks nearer to %d, or write smaller row groups.", length, rows, rows/length, rows)
	}
	return nil
}

func (f *Files) cannotSeek() error {
	return fmt.Errorf("blocks reads runs at random places, and %s or a file beside it can only be read from its start, as a compressed "+
		"file can. Unpack the files, or leave blocks out and pass shuffle_files=True and a larger cycle_length to the reader", f.files[0].Path)
}

// A job reads at most about this much of a run of remote records, in one request.
const remoteRunBytes = 4 << 20

// PrepareRuns implements rewrite.RunReader.
func (f *Files) PrepareRuns(s *core.Scope, length int64, rank core.RankShare) (rewrite.Runs, error) {
	if seeker, ok := f.format.(formats.Seeker); ok {
		runs := rewrite.Runs{Index: core.Index{Len: f.Records()}}
		for _, file := range f.files {
			runs.Groups = append(runs.Groups, seeker.Groups(file)...)
		}
		return runs, nil
	}
	if err := f.locate(s, rank, f.allFiles()); errors.Is(err, formats.ErrCannotSeek) {
		return rewrite.Runs{}, core.Errorf(core.PlanError, "shuffle: %s. The records' offsets also need a HEADRACE_CACHE_DIR that can be "+
			"written, or write_index().", f.cannotSeek())
	} else if err != nil || f.Records() == 0 {
		return rewrite.Runs{}, err
	}
	pieces := make([]filePart, len(f.parts))
	for i, part := range f.parts {
		pieces[i] = f.counted(part)
	}
	index, release := f.indexOf(s, pieces, 1, false)
	if index == nil {
		return rewrite.Runs{}, core.Errorf(core.DataError, "%s or a file beside it has changed while it was being read. Build the dataset anew.", f.files[0].Path)
	} else if index.RemoteRows > 0 {
		index.RemoteRows = int(max(min(length, min(remoteRunBytes, s.JobBytes())/int64(index.RowBytes+1)), int64(index.RemoteRows)))
	}
	return rewrite.Runs{Index: *index, Release: release}, nil
}

// A runStream gives one element for each record of some runs, and reads several pieces of them at once.
type runStream struct {
	files  *Files
	scope  *core.Scope
	starts []int64 // The first record of each file, and then the end.
	next   func() core.RecordRun
	run    core.RecordRun // What is left of the latest, to be opened.
	open   []core.Stream
	width  int // How many pieces may be open.
}

func (f *Files) openRuns(s *core.Scope, next func() core.RecordRun) core.Stream {
	r := &runStream{files: f, scope: s, starts: []int64{0}, next: next, run: next(), width: 1}
	for i := range f.files {
		r.starts = append(r.starts, r.starts[i]+f.recordsIn(s, i, false))
	}
	if s.BatchRows = 0; s.Ahead {
		runBytes := int64(float64(f.bytes) / float64(max(f.Records(), 1)) * float64(r.run.Len))
		r.width = int(max(min(int64(1+f.partsAhead(s, 1, runBytes)), s.StreamBytes()/(ampleStreamBytes+core.StreamOverhead)), 1))
		s.DivideMemory(r.width)
	}
	return r
}

func (r *runStream) Next() (*core.Chunk, error) {
	for {
		for len(r.open) < r.width && r.run.Len > 0 {
			if err := r.openPiece(); err != nil {
				return nil, err
			}
		}
		if len(r.open) == 0 {
			return nil, io.EOF
		}
		if c, err := r.open[0].Next(); !errors.Is(err, io.EOF) {
			return c, err
		}
		r.open[0].Close()
		r.open = r.open[1:]
	}
}

// openPiece starts to read as much of the run as lies in one file.
func (r *runStream) openPiece() error {
	file := sort.Search(len(r.starts), func(i int) bool { return r.starts[i] > r.run.First }) - 1
	first, n := r.run.First-r.starts[file], min(r.run.Len, r.starts[file+1]-r.run.First)
	if r.run.First, r.run.Len = r.run.First+n, r.run.Len-n; r.run.Len == 0 {
		r.run = r.next()
	}
	piece, err := r.scope.Branch(func(s *core.Scope) (core.Stream, error) {
		return r.files.readPiece(s, filePart{file: file, first: first, end: first + n}, r.width, nil)
	})
	if err == nil {
		r.open = append(r.open, piece)
	}
	return err
}

func (r *runStream) Close() {
	for _, piece := range r.open {
		piece.Close()
	}
}

// FilesAtOnce returns how many files the reader takes records from in turn.
func (f *Files) FilesAtOnce() int { return f.cycle() }
