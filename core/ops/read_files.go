package ops

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/storage/rooted"
	"headrace/core"
	"headrace/core/diskcache"
)

// While files are slow to come, so many jobs may wait, each for so many of them. Together they make as many requests as
// the process allows itself.
const (
	WaitingJobs       = 32
	FilesInWaitingJob = 8
)

// mostFilesAtOnce bounds a job whose one element, such as a batch, names many files.
const mostFilesAtOnce = 64

// NamedFiles is what the jobs of one stream know of the files that their elements name. It is safe for concurrent use.
type NamedFiles struct {
	scope     *core.Scope
	recorder  *diskcache.Recorder
	remote    bool
	slowness  atomic.Int64 // Rises when a local call is slow, and falls when one is quick.
	usualSize atomic.Int64 // About the size of a recent remote file.
}

// NewNamedFiles begins the reading of files beneath some roots.
func NewNamedFiles(s *core.Scope, roots []*rooted.Root) *NamedFiles {
	f := &NamedFiles{scope: s, recorder: diskcache.RecorderOf(s.Context)}
	for _, root := range roots {
		f.remote = f.remote || root.Remote()
	}
	f.usualSize.Store(128 << 10)
	return f
}

// Local files are taken to be cold while more than about one call in five is slow.
const slowStep, coldFrom, slowest = 4, 16, 64

// Waits reports whether reading mostly waits, for a network or for a disk.
func (f *NamedFiles) Waits() bool { return f.remote || f.slowness.Load() >= coldFrom }

// timed makes a call that reads so many bytes, and learns from it whether local files are in the system's cache.
func (f *NamedFiles) timed(bytes int64, call func() error) error {
	start := time.Now()
	err, change := call(), int64(-1)
	if time.Since(start) > 150*time.Microsecond+time.Duration(bytes)*time.Nanosecond {
		change = slowStep
	}
	if was := f.slowness.Load(); was > 0 || change > 0 {
		f.slowness.Store(min(was+change, slowest)) // It does no harm if another job's change is lost.
	}
	return err
}

// A FileJob is the expr.FileReader of one job. Only that job's goroutine uses it, and then closes it.
type FileJob struct {
	*NamedFiles
	memory *core.JobMemory
	bytes  int

	// A job runs again on the rows around one that fails, and must not then ask a server again.
	remembered map[fileKey]*namedFile
}

type fileKey struct {
	root, name string
	limit      storage.Limit
}

type namedFile struct {
	*rooted.File
	head    mem.Buffer
	started bool
	err     error
}

// Job returns the reader of one job. memory may be nil. A nil NamedFiles gives a nil FileJob, which can be closed.
func (f *NamedFiles) Job(memory *core.JobMemory) *FileJob {
	if f == nil {
		return nil
	}
	return &FileJob{NamedFiles: f, memory: memory, remembered: map[fileKey]*namedFile{}}
}

// Close frees what the job has kept.
func (j *FileJob) Close() {
	if j != nil {
		for _, file := range j.remembered {
			file.head.Release()
		}
	}
}

// TakeBytes returns the size of the files that have been read since the last call.
func (j *FileJob) TakeBytes() (bytes int) {
	bytes, j.bytes = j.bytes, 0
	return bytes
}

// ReadFiles implements expr.FileReader. It learns all the sizes, claims their sum, and only then reads.
func (j *FileJob) ReadFiles(a *mem.Account, root *rooted.Root, limit storage.Limit, names *column.Column) (column.Column, error) {
	files, err := j.find(root, limit, names)
	if err == nil {
		err = j.start(a, files, limit, root.Remote())
	}
	if err != nil {
		return column.Column{}, err
	}
	bounds, complete := make([]int64, names.Len+1), true
	for row, file := range files {
		if bounds[row+1] = bounds[row]; file != nil {
			bounds[row+1], complete = bounds[row]+file.Size, complete && file.Complete()
		}
	}
	if err := a.Claim(int(bounds[names.Len])); err != nil {
		return column.Column{}, err
	}
	out := column.Column{Type: column.Scalar(column.Bytes), Len: names.Len, Valid: names.Valid.Retain(),
		Offsets: mem.Copy(a, bounds), Data: a.Alloc(int(bounds[names.Len]))}
	errs := j.each(names.Len, j.Waits() && !complete, func(row int) error {
		if file := files[row]; file != nil {
			return j.timed(file.Size, func() error { return file.Read(j.scope.Context, out.BytesAt(row)) })
		}
		return nil
	})
	for row, err := range errs {
		if err != nil {
			out.Release()
			return column.Column{}, j.blame(row, files[row].Path, err)
		}
	}
	for row := 0; row < len(files) && j.recorder != nil && root.Remote(); row++ {
		if files[row] != nil {
			j.recorder.NoteObject(files[row].File, out.BytesAt(row), nil, j.scope.Inner)
		}
	}
	j.bytes += len(out.Data.Bytes)
	return out, nil
}

// find returns the file that each row names, or nil for a null.
func (j *FileJob) find(root *rooted.Root, limit storage.Limit, names *column.Column) ([]*namedFile, error) {
	files := make([]*namedFile, names.Len)
	for row := range files {
		if names.IsNull(row) {
			continue
		}
		key := fileKey{root.Location, string(names.BytesAt(row)), limit}
		if files[row] = j.remembered[key]; files[row] != nil {
			continue
		}
		found, err := root.Find(key.name)
		if err != nil {
			return nil, j.blame(row, objectstore.Public(key.name), err)
		}
		if files[row] = (&namedFile{File: found}); root.Remote() {
			j.remembered[key] = files[row]
		}
	}
	return files, nil
}

// start learns the size of each file, or blames the first that cannot be read.
func (j *FileJob) start(a *mem.Account, files []*namedFile, limit storage.Limit, remote bool) error {
	headBytes := 0
	if remote { // Most files then fit the first answer, and take no second request.
		headBytes = int(max(min(4*j.usualSize.Load(), 4<<20, j.scope.JobBytes()/int64(4*len(files)+1)), 4<<10))
	}
	if err := a.Claim(headBytes * len(files)); err != nil {
		return err
	}
	var fresh []*namedFile
	for _, file := range files {
		if file != nil && !file.started {
			if file.started, fresh = true, append(fresh, file); remote {
				file.head = a.Alloc(headBytes)
			}
		}
	}
	for i, err := range j.each(len(fresh), j.Waits(), func(i int) error { return j.startOne(fresh[i], limit) }) {
		fresh[i].err = err
	}
	for row, file := range files {
		if file != nil && file.err != nil {
			return j.blame(row, file.Path, file.err)
		}
	}
	return nil
}

func (j *FileJob) startOne(file *namedFile, limit storage.Limit) error {
	if file.Object == nil {
		if j.recorder != nil {
			j.recorder.Note(diskcache.File, file.Path)
		}
		return j.timed(0, func() error { return file.Start(j.scope.Context, nil, limit) })
	}
	err := file.Start(j.scope.Context, file.head.Bytes, limit)
	if err == nil {
		j.usualSize.Store((7*j.usualSize.Load() + file.Size) / 8)
	} else if j.recorder != nil && j.scope.Context.Err() == nil && !storage.IsOutage(err) {
		j.recorder.NoteObject(file.File, nil, err, j.scope.Inner)
	}
	return err
}

// each makes n calls, and returns their errors. If they wait, they run at once and without the job's core. Otherwise
// they run in turn, up to the first that fails.
func (j *FileJob) each(n int, wait bool, call func(i int) error) (errs []error) {
	if wait && n > 0 {
		j.memory.WaitFor(func() { errs = parallel.Errors(n, mostFilesAtOnce, call) })
		return errs
	}
	for i := range n {
		if errs = append(errs, call(i)); errs[i] != nil {
			break
		}
	}
	return errs
}

// blame returns the error of one row, unless the fault is not the data's and so must end the pass.
func (j *FileJob) blame(row int, name string, err error) error {
	if cause := context.Cause(j.scope.Context); cause != nil {
		return cause
	} else if storage.IsOutage(err) {
		return &core.Error{Kind: core.DataError, Message: fmt.Sprintf("%s: %s.", name, err), Outage: true}
	}
	return &column.RowError{Row: row, Reason: fmt.Sprintf("names the file %.300q, which cannot be read: %s", name, err)}
}
