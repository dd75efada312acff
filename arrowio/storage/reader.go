// Package storage reads the bytes of files, local or remote. A format touches no file except through it.
//
//  1. A Reader gives the bytes of the version that was listed, or an error. It never mixes two versions.
//  2. A read fills its buffer or fails. A file that ends too soon is an ErrCutShort, never io.EOF.
//  3. An error for which IsOutage holds is a fault of this machine or the store. It must end the pass, and
//     never count as a bad record.
//  4. An error about a file's contents gives the cause and the cure. The caller adds the file's name.
//
// Package filelist finds the files, and package compression reads them as streams. Packages localfs,
// objectstore, localcopy and readahead lie beneath a Reader.
package storage

import (
	"context"
	"fmt"
	"sync/atomic"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/readahead"
)

// An object is an open file in some kind of storage. It is all that reading asks of that storage.
type object interface {
	// ReadAt fills p, and returns less without an error only at the object's end.
	// It is safe for concurrent use.
	ReadAt(p []byte, offset int64) (int, error)
	Close()
}

// A Reader gives random access to a file's stored bytes. It is safe for concurrent use.
type Reader struct {
	// Limit bounds the memory of the streams that are opened later. It starts as DefaultLimit.
	Limit Limit
	// Memory, if set, is charged for the windows of their decompressors.
	Memory *mem.Account

	ctx       context.Context
	object    object
	remote    *readahead.File // The object, if it is one.
	inspected *inspectedBytes // Where reads are noted, if they are.
	size      int64
	outage    atomic.Pointer[error] // The first that a read has met.
}

// Open opens a file, which must still have the size that it was listed with: counts and resume
// points were worked out from that listing. A remote one must have that version too, and a local
// one whatever Inspect has read of it. Reads fail once ctx is done.
func Open(ctx context.Context, file File) (*Reader, error) {
	r := &Reader{Limit: DefaultLimit, ctx: ctx, size: file.Size}
	if file.object != nil {
		r.remote = readahead.Open(ctx, file.object)
		r.object = r.remote
		return r, nil
	}
	local, now, err := localfs.Open(file.Path)
	if err != nil {
		return nil, err
	}
	if r.object = local; file.replacedBy(&now) {
		err = errReplaced
	} else if now.Size != file.Size {
		err = fmt.Errorf("the file had %d bytes when it was listed, and now has %d. "+
			"Create the dataset again once the file is complete", file.Size, now.Size)
	} else if file.inspected != nil {
		err = file.inspected.check(r, now.Modified())
		r.object = localfs.Watch(local, file.Path, &now)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Size returns the number of stored bytes.
func (r *Reader) Size() int64 { return r.size }

// Err returns why reads fail from now on, if the context of Open is done.
func (r *Reader) Err() error { return r.ctx.Err() }

// ReadAt fills p. A range that the file does not hold is an ErrCutShort, never io.EOF.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.object.ReadAt(p, offset)
	if err == nil && n < len(p) {
		err = CutShort(fmt.Sprintf("before byte %d", offset+int64(len(p))))
	} else if err == nil && r.inspected != nil {
		r.inspected.note(p, offset)
	} else if err != nil && IsOutage(err) {
		r.outage.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// Failure returns the error with which the store or this machine has failed, if either has. A library that
// reads the file may have taken it for damage.
func (r *Reader) Failure() error {
	if r.remote != nil {
		return r.remote.Failure()
	} else if err := r.outage.Load(); err != nil {
		return *err
	}
	return nil
}

// Close is called once, after every read has returned and every stream is closed.
func (r *Reader) Close() { r.object.Close() }

// ReadFile fills p, which has the file's size, with the file's stored bytes.
func ReadFile(ctx context.Context, file File, p []byte) error {
	r, err := Open(ctx, file)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.ReadAlone(p, 0)
}
