package diskcache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/storage/rooted"
)

// A Kind says how a path was read.
type Kind string

// The kinds of Read.
const (
	File    Kind = "file"    // A function opened it, or tried to.
	Folder  Kind = "folder"  // A function listed it.
	Pattern Kind = "pattern" // A dataset that a function returned reads what it matches.
	Object  Kind = "object"  // An expression read it from a store. Its path has no secrets.
)

// A Read is something that the elements were made from, and that only the fill could tell. A relative
// path is kept as it is, so it means whatever the function would find in the working folder of the time.
type Read struct {
	Kind    Kind
	Version string
	Path    string
}

// The versions that are no digest, size or time.
const (
	absent     = "absent"
	unreadable = "unreadable"
	irregular  = "irregular"
	outage     = "outage"
)

// byContent begins the version of a file that counts by its bytes, and not by its time.
const byContent = "sha256:"

// mostHashedBytes is the largest file that may count by its bytes.
const mostHashedBytes = 1 << 20

// versionOf leaves the cache's own files, under root, out of folders and patterns.
func versionOf(kind Kind, path, root string, hashed func(size int64) bool) string {
	var version string
	var err error
	switch kind {
	case File:
		version, err = versionOfFile(path, hashed)
	case Folder:
		version, err = versionOfFolder(path, root)
	default:
		version, err = versionOfPattern(path, root)
	}
	switch {
	case err == nil:
		return version
	case objectstore.IsOutage(err):
		return outage
	case errors.Is(err, fs.ErrNotExist) || kind == Pattern:
		return absent
	}
	return unreadable
}

func versionOfFile(path string, hashed func(size int64) bool) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return irregular, nil
	case info.Size() > mostHashedBytes || !hashed(info.Size()):
		return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), nil
	}
	data, err := os.ReadFile(path)
	return byContent + Digest(data), err
}

func versionOfFolder(path, root string) (string, error) {
	entries, err := os.ReadDir(path)
	folder, _ := filepath.Abs(path)
	hash := sha256.New()
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, ".") && name != "__pycache__" && !isCache(filepath.Join(folder, name), root) {
			_, _ = fmt.Fprintf(hash, "%s\x00", name)
		}
	}
	return Digest(hash.Sum(nil)), err
}

func versionOfPattern(pattern, root string) (string, error) {
	files, err := filelist.Expand([]string{pattern}, nil)
	hash := sha256.New()
	for _, file := range files {
		if !isCache(file.Path, root) {
			_, _ = fmt.Fprintf(hash, "%s\x00%d\x00%s\x00", file.Identity(), file.Size, file.Version())
		}
	}
	if err == nil {
		err = storage.HashUnversioned(context.Background(), hash, files)
	}
	return Digest(hash.Sum(nil)), err
}

// isCache reports whether a path lies in one of root's entries, or is a folder on the way to them.
func isCache(path, root string) bool {
	return strings.HasPrefix(path, filepath.Join(root, entryPrefix)) || strings.HasPrefix(root+"/", path+"/")
}

// A Change is why an entry is out of date.
type Change struct {
	What string

	// Something could not be had, which may be for a while only. The entry is then worth keeping.
	Passing bool
}

// statsAtOnce hides the latency of a mounted disk, and requestsAtOnce that of a store.
const statsAtOnce, requestsAtOnce = 16, 128

// inParallel calls f with each number below n, until it returns false or ctx ends.
func inParallel(ctx context.Context, n, atOnce int, f func(int) bool) {
	var group errgroup.Group
	var next atomic.Int64
	for range min(atOnce, n) {
		group.Go(func() (err error) {
			defer parallel.Recover(&err)
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if !f(i) {
					next.Store(int64(n))
				}
			}
			return nil
		})
	}
	_ = group.Wait()
}

// Changed returns one of some reads that would not give the same again, or nil. What lies in a store
// that is down is taken to be as it was, since it could not be read again either. roots have the objects' credentials.
func (e *Entry) Changed(ctx context.Context, reads []Read, roots []*rooted.Root) *Change {
	var found atomic.Pointer[Change]
	atOnce := statsAtOnce
	if slices.ContainsFunc(reads, func(read Read) bool { return read.Kind == Object }) {
		atOnce = requestsAtOnce
	}
	inParallel(ctx, len(reads), atOnce, func(i int) bool {
		read := reads[i]
		if read.Kind == Object {
			change := changeOfObject(ctx, read, roots)
			found.CompareAndSwap(nil, change)
			return change == nil
		}
		now := versionOf(read.Kind, read.Path, e.root, func(int64) bool { return strings.HasPrefix(read.Version, byContent) })
		if now == read.Version || now == outage {
			return true
		}
		found.CompareAndSwap(nil, &Change{fmt.Sprintf("the %s %s, which a function read", read.Kind, read.Path), now == absent || now == unreadable})
		return false
	})
	return found.Load()
}

// A ReadList is a file of reads, one a line. Each segment adds its own, since a manifest that held
// a million would be written again for every segment.
type ReadList struct {
	File     string `json:"file"`
	Reads    int    `json:"reads"`
	Checksum uint32 `json:"crc32c"`
}

// WriteReads stores a list for a manifest to name. The entry must be claimed.
func (e *Entry) WriteReads(reads []Read) (ReadList, error) {
	var text []byte
	for _, read := range reads {
		text = fmt.Appendf(text, "%s %s %q\n", read.Kind, read.Version, read.Path)
	}
	file, err := createOwn(e.Folder, "reads", ".txt")
	if err != nil {
		return ReadList{}, explained(e.root, err)
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Sync(), file.Close())
	return ReadList{filepath.Base(file.Name()), len(reads), checksum(text)}, explained(e.root, err)
}

// LoadReads returns the reads of one of the entry's lists, or false if it is damaged.
func (e *Entry) LoadReads(list ReadList) (reads []Read, ok bool) {
	text, err := os.ReadFile(filepath.Join(e.Folder, list.File))
	if err != nil || checksum(text) != list.Checksum {
		return nil, false
	}
	for line := range bytes.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(string(line), "\n"), " ", 3)
		path, err := strconv.Unquote(fields[len(fields)-1])
		if err != nil || len(fields) != 3 || !slices.Contains([]Kind{File, Folder, Pattern, Object}, Kind(fields[0])) {
			return nil, false
		}
		reads = append(reads, Read{Kind(fields[0]), fields[1], path})
	}
	return reads, true
}
