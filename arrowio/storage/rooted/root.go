// Package rooted reads whole files by names that come from data, and so are not trusted to stay in their folder.
//
//  1. A name is resolved as text, before anything is opened. So ".." never passes through a symbolic link.
//  2. A link that lies beneath the root is followed wherever it leads, as the readers follow it. Whoever owns the
//     folder put it there, and Hugging Face's cache is made of such links.
//  3. A file is read in two calls, between which its size is known. Neither holds anything open afterwards, so the
//     caller may then wait for memory.
package rooted

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localcopy"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
)

// A Root is a folder, local or remote. It is safe for concurrent use.
type Root struct {
	Location string // As it was given, secrets and all.

	folder, realFolder string // Of a local one: absolute, and without links.
	object             *objectstore.Object
}

// Open returns the root at a path or a URL. It makes no request.
func Open(location string) (*Root, error) {
	r := &Root{Location: location}
	if objectstore.IsURL(location) {
		o, err := objectstore.Parse(location)
		if err != nil {
			return nil, err
		}
		r.object = o.AsFolder()
		return r, nil
	}
	path, err := localfs.Resolve(location)
	if err != nil {
		return nil, err
	} else if r.folder, err = filepath.Abs(path); err != nil {
		return nil, err
	} else if status, err := localfs.Stat(r.folder); err != nil || !status.IsFolder() {
		return nil, fmt.Errorf("the root %s is not a folder that can be read. Give the folder that holds the files", r.folder)
	}
	r.realFolder, err = filepath.EvalSymlinks(r.folder)
	return r, err
}

// Remote reports whether the root is reached over a network.
func (r *Root) Remote() bool { return r.object != nil }

// String returns the root without its secrets.
func (r *Root) String() string {
	if r.Remote() {
		return r.object.String()
	}
	return r.folder
}

// longestName is Linux's limit on a path, and more than any store allows a key.
const longestName = 4096

// Find returns the file that a name stands for, without looking at it. The name is relative, or is an absolute path or
// a URL that lies beneath the root.
func (r *Root) Find(name string) (*File, error) {
	f, err := r.find(name)
	if errors.Is(err, objectstore.ErrOutside) {
		return nil, fmt.Errorf("%w, %s. Correct the name, or pass a root that holds it", err, r)
	}
	return f, err
}

func (r *Root) find(name string) (_ *File, err error) {
	switch {
	case name == "" || len(name) > longestName || strings.Contains(name, "\x00"):
		return nil, fmt.Errorf("a file's name has 1 to %d bytes, and none is zero. Check that this is the column of names", longestName)
	case r.Remote():
		o, err := r.object.Beneath(name)
		if err != nil {
			return nil, err
		}
		return &File{Path: o.String(), Object: o, OwnQuery: o.Root != r.object.Root}, nil
	case objectstore.IsURL(name):
		return nil, objectstore.ErrOutside
	case strings.HasPrefix(strings.ToLower(name), "file://"):
		if name, err = localfs.Resolve(name); err != nil {
			return nil, err
		}
	}
	if filepath.IsLocal(name) {
		return &File{Path: filepath.Join(r.folder, name)}, nil
	}
	for _, folder := range []string{r.folder, r.realFolder} {
		if within, err := filepath.Rel(folder, name); err == nil && filepath.IsLocal(within) {
			return &File{Path: filepath.Join(r.folder, within)}, nil
		}
	}
	return nil, objectstore.ErrOutside
}

// A File lies beneath a Root. One goroutine at a time uses it.
type File struct {
	Path     string              // Absolute, or a URL without its secrets.
	Object   *objectstore.Object // nil if the file is local.
	OwnQuery bool                // Its URL has a query that is not the root's.
	Size     int64               // Known after Start.

	head   []byte
	local  *localcopy.Entry // nil without a local copy.
	copied bool             // That has some version of the file.
}

// Start finds the file's size, and refuses one over the limit. A remote file needs a buffer, in which it keeps what
// comes with the first answer, so that a small one takes one request.
func (f *File) Start(ctx context.Context, buffer []byte, limit storage.Limit) error {
	if f.Object != nil {
		folder := localcopy.Of(ctx)
		if f.copied = folder != nil && folder.Entry(f.Object).Exists(); f.copied {
			buffer = buffer[:1] // Only the store can say whether the copy is still right.
		}
		n, err := f.Object.Start(ctx, buffer, int64(limit))
		if err != nil {
			return err
		}
		if f.Size, f.head = f.Object.Size, buffer[:n]; int64(n) < f.Size && f.Object.Unguarded() {
			f.head = nil // The rest could be of another version, and nothing would tell.
		}
		f.local = folder.Entry(f.Object)
	} else {
		status, err := localfs.Stat(f.Path)
		switch f.Size = status.Size; {
		case localfs.IsAbsent(err):
			return errors.New("it does not exist. Check the root and the name")
		case err != nil:
			return localfs.WithAdvice(err)
		case !status.IsRegular():
			return errors.New("it is a folder, a pipe or a device, and not a regular file")
		}
	}
	if f.Size > int64(limit) {
		return limit.Exceeded("it", uint64(f.Size))
	}
	return nil
}

// Complete reports whether Start has brought all of the file, so that Read will not wait.
func (f *File) Complete() bool { return int64(len(f.head)) == f.Size && f.local == nil }

// Read fills p, which has the file's size.
func (f *File) Read(ctx context.Context, p []byte) error {
	if f.Object == nil {
		return storage.ReadFile(ctx, storage.File{Path: f.Path, Size: f.Size}, p)
	} else if f.copied {
		defer f.Object.Use()()
		return f.local.Read(ctx, new(mem.Account), p, 0, f.Object.Read) // A whole file takes no memory but p.
	}
	err := f.download(ctx, p)
	if err == nil && f.local != nil {
		f.local.Keep(ctx, p)
	}
	return err
}

func (f *File) download(ctx context.Context, p []byte) error {
	if copy(p, f.head) == len(p) {
		return nil
	}
	defer f.Object.Use()()
	return f.Object.Read(ctx, p[len(f.head):], int64(len(f.head)))
}
