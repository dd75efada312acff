package diskcache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// An Entry is one pass's handle on the folder that holds the elements of one fingerprint.
// One goroutine at a time uses it.
type Entry struct {
	Manifest // As it was last read or published.
	Folder   string
	Variant  int     // Tells apart the entries of one fingerprint, whose Dependencies differ.
	Reason   *Change // Why no other variant would do, if there is one.

	root       string
	log        func(string)
	use, write *Lock
	absent     error // Why there was no manifest to read.

	scratch     *os.File // Holds the segments that are not published. It has no name.
	scratchSize int64
}

// Variants lists the entries that root holds for a fingerprint.
func Variants(root string, fingerprint Fingerprint) (variants []int) {
	first := fingerprint.folder()
	folders, _ := os.ReadDir(root)
	for _, found := range folders {
		suffix, related := strings.CutPrefix(found.Name(), first)
		variant, _ := strconv.Atoi(strings.TrimPrefix(suffix, "-"))
		if !related || found.Name() != variantName(first, variant) {
			continue
		} else if _, err := os.Stat(filepath.Join(root, found.Name(), manifestName)); err == nil {
			variants = append(variants, variant)
		}
	}
	return variants
}

func variantName(first string, variant int) string {
	if variant == 0 {
		return first
	}
	return fmt.Sprintf("%s-%d", first, variant)
}

// Open reads what root holds for a variant of a fingerprint, which may be nothing.
func Open(root string, fingerprint Fingerprint, variant int, log func(string)) (*Entry, error) {
	e := &Entry{Folder: filepath.Join(root, variantName(fingerprint.folder(), variant)), Variant: variant, root: root, log: log}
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
		sweep(e.Folder, e.files())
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
		sweep(e.Folder, e.files())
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
		if !strings.HasPrefix(found.Name(), entryPrefix) {
			continue
		}
		folder := filepath.Join(e.root, found.Name())
		other, err := readManifest(folder)
		if err != nil || folder == e.Folder || !strings.HasPrefix(found.Name(), other.Fingerprint.folder()) {
			continue
		}
		changes, plan := e.Fingerprint.changes(other.Fingerprint)
		sibling := len(changes) == 0 && e.Reason != nil
		if sibling {
			changes = []string{e.Reason.What}
		} else if onlyTheShare(changes) {
			continue
		}
		removed := !plan && (!sibling || !e.Reason.Passing) && remove(folder)
		if closest == nil || len(changes) < len(closest) || sibling {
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
