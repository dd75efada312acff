package diskcache

import (
	"context"
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
)

// A Recorder collects what the functions before a cache read. A path has the version at which it was
// first met, so one that changes during the fill leaves the entry out of date. It is safe for
// concurrent use.
type Recorder struct {
	root  string
	outer *Recorder // Of a later cache, whose elements are made from these.

	mu      sync.Mutex
	known   [][]storage.File // Those that the fingerprint covers, until they are in seen.
	seen    map[uint64]bool  // Hashes take less memory than a million paths.
	written map[string]bool
	pending []Read
	hashed  int64

	guesses bool     // Whether text that names a file is taken to be read.
	folders []string // In which such a name may lie.
}

type recorderKey struct{}

// WithRecorder returns the context in which to open a cache's input.
func WithRecorder(ctx context.Context, root string, known [][]storage.File) (context.Context, *Recorder) {
	r := &Recorder{root: root, outer: RecorderOf(ctx), known: known, seen: map[uint64]bool{}, written: map[string]bool{}}
	return context.WithValue(ctx, recorderKey{}, r), r
}

// RecorderOf returns the recorder of the nearest cache after a step, or nil.
func RecorderOf(ctx context.Context) *Recorder {
	r, _ := ctx.Value(recorderKey{}).(*Recorder)
	return r
}

// Nested reports whether a later cache is recording too.
func (r *Recorder) Nested() bool { return r.outer != nil }

var pathSeed = maphash.MakeSeed()

// isNew reports whether a path has not been met before. A pattern that is one file's path is that file.
func (r *Recorder) isNew(kind Kind, path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, files := range r.known {
		for _, file := range files {
			r.seen[maphash.String(pathSeed, file.Location())] = true
		}
	}
	r.known = nil
	if kind == Folder {
		path += "\x00"
	}
	key := maphash.String(pathSeed, path)
	met := r.seen[key]
	r.seen[key] = true
	return !met
}

// What lies in these describes the machine or its user, and changes from run to run.
var (
	systemFolders = []string{"/proc/", "/sys/", "/etc/", "/run/secrets/", "/run/user/", "/var/run/", "/dev/fd/", "/dev/std"}
	secretNames   = []string{"/.aws/", "/.config/gcloud/", "/.netrc", "/.ssh/", "/huggingface/token"}
)

// Note records that a path is being read.
func (r *Recorder) Note(kind Kind, path string) {
	if r.outer != nil {
		r.outer.Note(kind, path)
	}
	if slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(path, folder) }) ||
		slices.ContainsFunc(secretNames, func(name string) bool { return strings.Contains(path, name) }) || !r.isNew(kind, path) {
		return
	}
	if version := versionOf(kind, path, r.root, r.mayHash); version != irregular {
		r.add(Read{kind, version, path})
	}
}

func (r *Recorder) add(read Read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, read)
}

// mayHash bounds what each check of the entry will read. A file costs at least a few pages.
func (r *Recorder) mayHash(size int64) bool {
	const most, least = 8 << 20, 32 << 10
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hashed += max(size, least)
	return r.hashed <= most
}

// NoteWritten records that a file or a folder is the functions' own work, and so is no input.
func (r *Recorder) NoteWritten(path string) {
	if r.outer != nil {
		r.outer.NoteWritten(path)
	}
	path, _ = filepath.Abs(path)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written[path] = true
}

func (r *Recorder) wasWritten(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.written) == 0 {
		return false
	}
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if r.written[path] {
			return true
		}
	}
	return false
}

// Inherit passes the reads of a stored entry on to the later caches, for which its input will not run.
func (r *Recorder) Inherit(reads []Read) {
	r.outer.Keep(reads...)
}

// Keep records reads with the versions that they have, here and for the later caches. r may be nil.
func (r *Recorder) Keep(reads ...Read) {
	for ; r != nil; r = r.outer {
		for _, read := range reads {
			if r.isNew(read.Kind, read.Path) {
				r.add(read)
			}
		}
	}
}

// Take returns the reads since the last call, without those of files that the functions made or
// that have gone again, which were temporary.
func (r *Recorder) Take() []Read {
	r.mu.Lock()
	reads := r.pending
	r.pending = nil
	r.mu.Unlock()
	return slices.DeleteFunc(reads, func(read Read) bool {
		if read.Kind == Object || read.Kind == Pattern && (objectstore.IsURL(read.Path) || strings.ContainsAny(read.Path, "*?[{")) {
			return r.wasWritten(read.Path)
		}
		_, err := os.Lstat(read.Path)
		return r.wasWritten(read.Path) || os.IsNotExist(err) && read.Version != absent
	})
}

// Guess is for functions whose native code may open files unseen. From now on, any text that they are
// given is taken to be read if it names a file, by itself or in one of some folders. So are some names.
func (r *Recorder) Guess(ctx context.Context, folders, names []string) {
	r.mu.Lock()
	r.guesses, r.folders = true, append([]string{""}, folders...)
	r.mu.Unlock()
	inParallel(ctx, len(names), statsAtOnce, func(i int) bool {
		r.noteName(names[i])
		return true
	})
}

// NoteArguments records the files that a function's arguments name, if Guess has been called.
func (r *Recorder) NoteArguments(c *column.Column) {
	r.mu.Lock()
	guesses := r.guesses
	r.mu.Unlock()
	if guesses && c.Type != nil {
		r.noteText(c, 0, c.Len)
	}
}

func (r *Recorder) noteText(c *column.Column, i, j int) {
	const longestPath = 1024
	for row := i; row < j && c.Type.Kind == column.String; row++ {
		if text := c.BytesAt(row); len(text) <= longestPath {
			r.noteName(string(text))
		}
	}
	for k := range c.Children {
		from, to := c.Span(i, j)
		r.noteText(&c.Children[k], from, to)
	}
}

func (r *Recorder) noteName(name string) {
	const longestExtension = len(".safetensors")
	if extension := filepath.Ext(name); len(extension) < 2 || len(extension) > longestExtension || strings.Contains(extension, " ") {
		return
	}
	r.mu.Lock()
	folders := r.folders
	r.mu.Unlock()
	if filepath.IsAbs(name) {
		folders = folders[:1]
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			r.Note(File, path)
		}
	}
}
