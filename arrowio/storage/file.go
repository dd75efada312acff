package storage

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"

	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
)

// A File is one entry of a listing.
type File struct {
	Path string // Absolute, or a URL without its secrets.
	Name string // Relative to the deepest folder common to the listing, so the same when the data moves.
	Size int64

	repeat    int   // How many earlier entries of the listing have the same path.
	modified  int64 // Of a local file, in nanoseconds.
	inode     uint64
	sealed    bool
	object    *objectstore.Object
	inspected *inspectedBytes
}

// FileOf returns the file that stands for a listed object.
func FileOf(o *objectstore.Object) File { return File{Path: o.String(), Size: o.Size, object: o} }

// SetStatus records the size and the time that a local file has when it is listed.
func (f *File) SetStatus(s *localfs.Status) {
	f.Size, f.modified, f.inode = s.Size, s.Modified(), s.Ino
}

// Seal says that the file is one of a set, so that another file in its place belongs to another dataset.
func (f *File) Seal() { f.sealed = true }

// replacedBy reports whether a sealed file's name now has another file. Either sign alone is no proof: people touch
// files to keep them on a scratch disk, and some mounts number their inodes afresh.
func (f File) replacedBy(now *localfs.Status) bool {
	return f.sealed && now.Ino != f.inode && now.Modified() != f.modified
}

// Remote reports whether the file is reached over a network.
func (f File) Remote() bool { return f.object != nil }

// Location returns what a reader must be given to find the file. Unlike Path, it may hold a secret.
func (f File) Location() string {
	if f.object != nil {
		return f.object.Location()
	}
	return f.Path
}

// Identity is Path, with whatever else says which remote file is meant. It is only to be hashed.
func (f File) Identity() string {
	if f.object != nil {
		return f.object.Identity()
	}
	return f.Path
}

// Version changes when the file does: it is the ETag, generation or time that the file was listed
// with. A copy of the file has another. It is empty if the store gives none that can be relied on.
func (f File) Version() string {
	switch {
	case f.object == nil:
		return strconv.FormatInt(f.modified, 10)
	case f.object.Provisional:
		return ""
	}
	return f.object.Version
}

// UniqueName is Name, told apart from the listing's other entries for the same file.
func (f File) UniqueName() string {
	if f.repeat == 0 {
		return f.Name
	}
	return fmt.Sprintf("%s\x00%d", f.Name, f.repeat)
}

// Concurrency returns how many of some files to look into at once. The time goes on waiting.
func Concurrency(files []File) int {
	if slices.ContainsFunc(files, File.Remote) {
		return 64
	}
	return 16
}

// Unversioned reports whether only the file's bytes can tell that it has changed.
func (f File) Unversioned() bool { return f.Version() == "" }

// Seekable reports whether a part of the file can be read without all that comes before it.
func (f File) Seekable() bool { return f.object == nil || f.object.Ranged() }

// Sibling returns the location of a name in the file's folder. It keeps any secret of the file's
// own URL, so it is for Load and Save, and never for a message.
func (f File) Sibling(name string) string {
	if f.object == nil {
		return filepath.Join(filepath.Dir(f.Path), name)
	} else if f.object.Root.Web {
		name = url.PathEscape(name)
	}
	folder, _ := f.object.Split()
	return f.object.At(folder + name).Location()
}
