package storage

import (
	"context"
	"sync/atomic"
	"time"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/readahead"
)

// OpenFiles serves reads at random places in a list of files. It opens each at its first read, and keeps it open.
// It is safe for concurrent use.
type OpenFiles struct {
	Mapped *MappedFiles // Of the same files. If set, it is tried first, and closed with them.

	ctx     context.Context
	files   []File
	readers []atomic.Pointer[Reader]
}

// A Read is one range of one of the files, and how reading it went.
type Read struct {
	File   int
	Offset int64
	Into   []byte
	Err    error
}

// NewOpenFiles opens nothing. Reads fail once ctx is done.
func NewOpenFiles(ctx context.Context, a *mem.Account, files []File) *OpenFiles {
	ctx = readahead.WithOptions(ctx, readahead.Options{Memory: a})
	return &OpenFiles{ctx: ctx, files: files, readers: make([]atomic.Pointer[Reader], len(files))}
}

func (o *OpenFiles) reader(file int) (*Reader, error) {
	if r := o.readers[file].Load(); r != nil {
		return r, nil
	}
	plain := o.files[file]
	plain.inspected = nil // That watch is for reads in order.
	r, err := Open(o.ctx, plain)
	if err == nil && !o.readers[file].CompareAndSwap(nil, r) {
		r.Close()
	}
	return o.readers[file].Load(), err
}

// mostRequests bounds the requests that one call of ReadAll has in flight.
const mostRequests = 64

// A read from the page cache takes less than cachedRead, and cachedByte for each byte.
const cachedRead, cachedByte = 30 * time.Microsecond, time.Nanosecond

// ReadAll makes some reads, and has the device or the store work on them all at once. For local files that
// costs a system call each, so it is done only once a read has had to wait.
func (o *OpenFiles) ReadAll(reads []Read) {
	reads = reads[o.Mapped.Copy(reads, false):]
	var remote []*Read
	announced, began, before := false, time.Now(), time.Duration(0)
	for i := range reads {
		if o.files[reads[i].File].Remote() {
			remote = append(remote, &reads[i])
			continue
		}
		if reads[i].Err = o.read(&reads[i]); announced {
			continue
		}
		now := time.Since(began)
		if announced, before = now-before > cachedRead+time.Duration(len(reads[i].Into))*cachedByte, now; announced {
			o.announce(reads[i+1:])
		}
	}
	if len(remote) > 0 {
		for i, err := range parallel.Errors(len(remote), mostRequests, func(i int) error { return o.read(remote[i]) }) {
			remote[i].Err = err
		}
	}
}

func (o *OpenFiles) read(read *Read) error {
	r, err := o.reader(read.File)
	if err != nil {
		return err
	}
	return r.ReadAlone(read.Into, read.Offset)
}

func (o *OpenFiles) announce(reads []Read) {
	for _, read := range reads {
		if r, err := o.reader(read.File); err == nil {
			if local, ok := r.object.(interface{ WillNeed(offset, size int64) }); ok {
				local.WillNeed(read.Offset, int64(len(read.Into)))
			}
		}
	}
}

// Close is called once, after every read has returned.
func (o *OpenFiles) Close() {
	o.Mapped.Close()
	for i := range o.readers {
		if r := o.readers[i].Load(); r != nil {
			r.Close()
		}
	}
}
