// Package storage lists files and reads their bytes. Formats touch no file except through it.
//
// Local files are read with pread and never mapped, so one that shrinks meanwhile gives an error and
// not SIGBUS. Remote ones give the same bytes through the same calls, fetched ahead (see remoteFile).
//
// An error about a file's contents gives the cause and the cure, and leaves it to the caller
// to name the file. An error from a listing names the path.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage/objectstore"
)

// A File is one entry of a listing.
type File struct {
	Path string // Absolute, or a URL without its secrets.
	Name string // Relative to the deepest folder common to the listing, so the same when the data moves.
	Size int64

	repeat   int   // How many earlier entries of the listing have the same path.
	modified int64 // Of a local file, in nanoseconds.
	object   *objectstore.Object
	kept     *keptBytes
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

// Inspectors returns how many of some files to look into at once. The time goes on waiting.
func Inspectors(files []File) int {
	if slices.ContainsFunc(files, File.Remote) {
		return 64
	}
	return 16
}

// UniqueName is Name, told apart from the listing's other entries for the same file.
func (f File) UniqueName() string {
	if f.repeat == 0 {
		return f.Name
	}
	return fmt.Sprintf("%s\x00%d", f.Name, f.repeat)
}

// ErrCutShort is in the chain of every error about data that ends before it should.
var ErrCutShort = errors.New("the file is cut short")

// CutShort returns an ErrCutShort that says where the data ends, as in "inside a record".
func CutShort(where string) error {
	return fmt.Errorf("%w: it ends %s. Copy or download it again", ErrCutShort, where)
}

// ErrZeros is in the chain of every error about zeros that stand where data should.
var ErrZeros = errors.New("the file holds zeros in the place of data")

// Zeros returns an ErrZeros that says where they are, as in "from line 7".
func Zeros(where string) error {
	return fmt.Errorf("%w %s, as an unfinished download does. Copy or download it again", ErrZeros, where)
}

// An object is an open file in some kind of storage. It is all that reading asks of that storage.
type object interface {
	// readAt fills p, and returns less without an error only at the object's end.
	// It is safe for concurrent use.
	readAt(p []byte, offset int64) (int, error)
	close()
}

// A Reader gives random access to a file's stored bytes. It is safe for concurrent use.
type Reader struct {
	// Limit bounds the memory of the streams that are opened later. It starts as DefaultLimit.
	Limit Limit
	// Memory, if set, is charged for the windows of their decompressors.
	Memory *mem.Account

	ctx    context.Context
	object object
	remote *remoteFile // The object, if it is one.
	kept   *keptBytes  // Where reads are noted, if they are.
	size   int64
	outage atomic.Pointer[error] // The first that a read has met.
}

// Open opens a file, which must still have the size that it was listed with: counts and resume
// points were worked out from that listing. A remote one must have that version too, and a local
// one whatever Inspect has read of it. Reads fail once ctx is done.
func Open(ctx context.Context, file File) (*Reader, error) {
	r := &Reader{Limit: DefaultLimit, ctx: ctx, size: file.Size}
	if file.object != nil {
		r.remote = openRemote(ctx, file.object)
		r.object = r.remote
		return r, nil
	}
	local, now, err := openLocal(file.Path)
	if err != nil {
		return nil, err
	}
	if r.object = local; now.Size != file.Size {
		err = fmt.Errorf("the file had %d bytes when it was listed, and now has %d. "+
			"Create the dataset again once the file is complete", file.Size, now.Size)
	} else if file.kept != nil {
		err = file.kept.check(r, now.modified())
		r.object = watched(local, file.Path, &now)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Size returns the number of stored bytes.
func (r *Reader) Size() int64 { return r.size }

// ReadAt fills p. A range that the file does not hold is an ErrCutShort, never io.EOF.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.object.readAt(p, offset)
	if err == nil && n < len(p) {
		err = CutShort(fmt.Sprintf("before byte %d", offset+int64(len(p))))
	} else if err == nil && r.kept != nil {
		r.kept.note(p, offset)
	} else if err != nil && Outage(err) {
		r.outage.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// Close is called once, after every read has returned and every stream is closed.
func (r *Reader) Close() { r.object.close() }

// ReadFile fills p, which has the file's size, with the file's stored bytes.
func ReadFile(ctx context.Context, file File, p []byte) error {
	r, err := Open(ctx, file)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.ReadAlone(p, 0)
}

// A section reads the stored bytes in order.
type section struct {
	file   *Reader
	offset int64
}

func (s *section) Read(p []byte) (int, error) {
	left := s.file.size - s.offset
	if left <= 0 {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), left)], s.offset)
	s.offset += int64(n)
	return n, err
}

func (s *section) close() {}
