package diskcache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// An Entry is one pass's handle on the folder that holds the elements of one fingerprint.
// One goroutine at a time uses it.
type Entry struct {
	Manifest // As it was last read or published.
	Folder   string

	root       string
	log        func(string)
	use, write *Lock
	absent     error // Why there was no manifest to read.

	scratch     *os.File // Holds the segments that are not published. It has no name.
	scratchSize int64
}

// Open reads what root holds for a fingerprint, which may be nothing.
func Open(root string, fingerprint Fingerprint, log func(string)) (*Entry, error) {
	e := &Entry{Folder: filepath.Join(root, fingerprint.folder()), root: root, log: log}
	e.Fingerprint, e.use = fingerprint, e.Hold()
	if err := e.reload(); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Hold keeps others from removing the entry as out of date. It may return nil, as on a read-only
// disk: a reader that loses its files makes them again.
func (e *Entry) Hold() *Lock {
	lock, _ := tryLock(e.Folder, useLock, syscall.LOCK_SH)
	return lock
}

func (e *Entry) reload() (err error) {
	fingerprint := e.Fingerprint
	e.Manifest, e.absent = readManifest(e.Folder)
	e.Version, e.Fingerprint = Version, fingerprint
	if errors.Is(e.absent, fs.ErrNotExist) || errors.Is(e.absent, errManifest) {
		return nil
	}
	return explained(e.root, e.absent)
}

// Claimed reports whether this handle may publish.
func (e *Entry) Claimed() bool { return e.write != nil }

// Claim takes the write lock if it is free, and reads the manifest again either way.
func (e *Entry) Claim() (err error) {
	if e.Claimed() {
		return nil
	}
	if e.write, err = tryLock(e.Folder, writeLock, syscall.LOCK_EX); err != nil {
		return explained(e.root, err)
	}
	if err = e.reload(); err != nil || !e.Claimed() {
		return err
	}
	switch {
	case e.absent == nil:
		sweep(e.Folder, e.Segments)
		return nil
	case errors.Is(e.absent, errManifest):
		e.log(fmt.Sprintf("cache: rebuilding %s, because %s.", e.Folder, e.absent))
	default:
		e.supersede()
	}
	return e.Replace()
}

// Unclaim lets others write.
func (e *Entry) Unclaim() {
	e.write.Release()
	e.write = nil
}

// Publish makes the manifest the one that others see. The entry must be claimed.
func (e *Entry) Publish() error { return explained(e.root, writeManifest(e.Folder, &e.Manifest)) }

// Replace is Publish, and then deletes the segments that the manifest no longer lists.
func (e *Entry) Replace() error {
	err := e.Publish()
	if err == nil {
		sweep(e.Folder, e.Segments)
	}
	return err
}

// supersede says how a new entry differs from the most similar one, and removes the entries of
// earlier versions of its pipeline that nobody is using.
func (e *Entry) supersede() {
	var closest []string
	var fate string
	folders, _ := os.ReadDir(e.root)
	for _, found := range folders {
		if !strings.HasPrefix(found.Name(), "headrace-") {
			continue
		}
		folder := filepath.Join(e.root, found.Name())
		other, err := readManifest(folder)
		if err != nil || folder == e.Folder || other.Fingerprint.folder() != found.Name() {
			continue
		}
		changes, plan := e.Fingerprint.changes(other.Fingerprint)
		if onlyTheShare(changes) {
			continue
		}
		removed := !plan && remove(folder)
		if closest == nil || len(changes) < len(closest) {
			if closest, fate = changes, "is kept; delete it once nothing needs it"; removed {
				fate = "is removed"
			}
			fate = found.Name() + ", " + fate
		}
	}
	if closest != nil {
		e.log(fmt.Sprintf("cache: rebuilding %s, because of a change in: %s. The earlier entry, %s.", e.root, listChanges(closest), fate))
	}
}

// onlyTheShare reports whether changes lead to another rank's entry, which is no earlier version.
func onlyTheShare(changes []string) bool {
	return !slices.ContainsFunc(changes, func(name string) bool { return !strings.HasSuffix(name, ", split_by_rank") })
}

func remove(folder string) bool {
	lock, _ := tryLock(folder, useLock, syscall.LOCK_EX)
	if lock == nil {
		return false
	}
	defer lock.Release()
	sweep(folder, nil)
	for _, name := range []string{manifestName, writeLock, useLock, ""} {
		_ = os.Remove(filepath.Join(folder, name)) // The folder itself stays if a user's file is in it.
	}
	return true
}

// Close gives up the locks, and frees the segments that were not published.
func (e *Entry) Close() {
	e.Unclaim()
	e.use.Release()
	if e.scratch != nil {
		_ = e.scratch.Close()
	}
}
