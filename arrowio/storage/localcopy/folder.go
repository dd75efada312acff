// Package localcopy keeps the bytes of remote objects on a local disk, up to a limit, for all of a user's processes.
//
//  1. It never changes what a read returns, and never makes one fail. A block is served only if it is of the version
//     that the caller names, and matches its checksum. Any other is downloaded.
//  2. Reading takes no lock. Writing takes the ledger's, and is charged before it begins. So a process that is killed
//     leaves at worst some blocks with no checksum, and a ledger that says too much until it is counted again.
//  3. A full copy keeps what it has. An epoch reads everything once, so evicting by age would never hit.
//  4. The only file that is ever removed is the entry of an object that has been downloaded in another version, or whose
//     header is damaged.
//
// The files lie in a folder that only the user can enter:
//
//	headrace-UID/ledger   see ledger.go
//	headrace-UID/3f/9c…   an entry, named by a hash of its URL; see entry.go
package localcopy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

// A Folder is one run's use of a copy. It holds no file open, and is safe for concurrent use.
type Folder struct {
	path    string
	limit   int64
	warn    func(string)
	writeAt func(*os.File, []byte, int64) (int, error) // Tests put a full disk here.

	writing           sync.Mutex // So that only one goroutine waits for the ledger.
	noRoom, noLedger  pause
	read, downloaded  atomic.Int64
	unversioned, kept atomic.Int64
	full              atomic.Bool
	problem           atomic.Pointer[string] // The first.
}

// New returns the copy within a folder, which is made when there is something to keep. warn is called at most once.
func New(parent string, limit int64, warn func(string)) *Folder {
	path := filepath.Join(parent, fmt.Sprintf("headrace-%d", os.Geteuid()))
	return &Folder{path: path, limit: limit, warn: warn, writeAt: (*os.File).WriteAt}
}

type folderKey struct{}

// With returns a context whose remote reads go through a copy.
func With(ctx context.Context, f *Folder) context.Context {
	return context.WithValue(ctx, folderKey{}, f)
}

// Of returns a context's copy, or nil.
func Of(ctx context.Context) *Folder {
	f, _ := ctx.Value(folderKey{}).(*Folder)
	return f
}

// Stats say where the remote bytes of one run have come from.
type Stats struct {
	ReadBytes        int64  `json:"read_bytes"` // From the copy.
	DownloadedBytes  int64  `json:"downloaded_bytes"`
	KeptBytes        int64  `json:"kept_bytes"`        // Of those downloaded,
	UnversionedBytes int64  `json:"unversioned_bytes"` // and so are these, which cannot be kept.
	Full             bool   `json:"full"`              // The limit has kept something out.
	Problem          string `json:"problem,omitzero"`  // What else has.
}

// Stats returns the figures so far, or nil for a nil Folder.
func (f *Folder) Stats() *Stats {
	if f == nil {
		return nil
	}
	s := &Stats{
		ReadBytes: f.read.Load(), DownloadedBytes: f.downloaded.Load(), KeptBytes: f.kept.Load(),
		UnversionedBytes: f.unversioned.Load(), Full: f.full.Load(),
	}
	if problem := f.problem.Load(); problem != nil {
		s.Problem = *problem
	}
	return s
}

func (f *Folder) report(err error) {
	problem := fmt.Sprintf("The local copy in %s cannot be added to: %s. What it lacks is downloaded each time. "+
		"Give local_copy a folder on a local disk that has room, and that you can write to.", f.path, err)
	if f.problem.CompareAndSwap(nil, &problem) {
		f.warn(problem)
	}
}

// prepare makes the folder, and makes sure that it is private. Someone may remove it at any time.
func (f *Folder) prepare() error {
	info, err := os.Lstat(f.path)
	if err != nil {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
			return err
		} else if err := os.Mkdir(f.path, 0o700); err != nil && !os.IsExist(err) {
			return err
		} else if info, err = os.Lstat(f.path); err != nil {
			return err
		}
	}
	if !info.IsDir() || !owned(info) {
		return fmt.Errorf("it is not a folder that user %d owns", os.Geteuid())
	} else if info.Mode().Perm() != 0o700 {
		return os.Chmod(f.path, 0o700)
	}
	return nil
}

func owned(info os.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// diskBytes returns the room that a file takes, which leaves out its holes.
func diskBytes(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
