// Package readahead hides a remote store's latency behind plain reads.
//
// It notices each sequence of reads in order, and fetches a growing window ahead of it, with several
// requests at once. A format can also say which ranges it expects to read. What is fetched is charged
// to Options.Memory, and no option or hint changes what a read returns.
package readahead

import (
	"context"
	"sync"
	"sync/atomic"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/localcopy"
	"headrace/arrowio/storage/objectstore"
)

// Options say how far the remote files that are opened with a context may be fetched ahead.
type Options struct {
	Memory *mem.Account // It is charged for what is fetched,
	Limit  int64        // and nothing is fetched ahead that would take it beyond this.
	Bytes  int64        // For each file. With 0, one request is made at a time, and only when needed.

	Whole   bool  // The format reads all of a file in order, so there is no need to wait and see.
	Resumed bool  // But it will only glance at the start,
	Stop    int64 // and will probably go no further than this, unless it is 0.
}

type optionsKey struct{}

// WithOptions returns a context for Open. Without one, a file has what suits a look at its headers.
func WithOptions(ctx context.Context, a Options) context.Context {
	return context.WithValue(ctx, optionsKey{}, a)
}

// A File hides a store's latency, and the limit on one connection, behind plain reads.
//
//  1. What it holds never decides what a read returns: bytes that it lacks are fetched there and then.
//  2. A request has its memory before it starts, so it never waits for a reader.
//  3. The first failure is given to every later read. Retries have been spent on it already.
type File struct {
	Options
	object  *objectstore.Object
	guard   versionGuard
	local   *localcopy.Entry // nil without a local copy.
	ctx     context.Context
	cancel  context.CancelFunc
	endUse  func()
	running sync.WaitGroup

	mu        sync.Mutex
	sequences []*sequence
	holds     []int64
	reads     int64 // So far. It is the clock by which sequences grow stale.
	failure   error
}

// Open makes no request. Reads fail once ctx is done.
func Open(ctx context.Context, o *objectstore.Object) *File {
	f := &File{object: o, local: localcopy.Of(ctx).Entry(o), endUse: o.Use()}
	var given bool
	if f.Options, given = ctx.Value(optionsKey{}).(Options); !given {
		f.Options = Options{Memory: new(mem.Account), Limit: 2 * startingWindow, Bytes: startingWindow}
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f
}

// within returns the part of p that the file has bytes for.
func (f *File) within(p []byte, offset int64) []byte {
	if offset < 0 {
		return nil
	}
	return p[:min(int64(len(p)), max(f.object.Size-offset, 0))]
}

// ReadAt fills p, and returns less without an error only at the file's end.
func (f *File) ReadAt(p []byte, offset int64) (done int, _ error) {
	for p = f.within(p, offset); done < len(p); {
		at := offset + int64(done)
		r, size, err := f.requestAt(at, int64(len(p)-done))
		if err == nil && r == nil {
			err = f.fetch(p[done:][:size], at)
		} else if err == nil {
			if err = f.noteFailure(r.wait()); err == nil {
				copy(p[done:], r.data.Bytes[at-r.offset:])
			}
			r.data.Release()
		}
		if err != nil {
			return done, err
		}
		done += int(size)
	}
	return done, nil
}

// fetch fills p, which lies within the file, over several connections if it is large.
func (f *File) fetch(p []byte, offset int64) error {
	if err := f.noteFailure(nil); err != nil {
		return err
	} else if len(p) <= defaultRequestBytes || f.Bytes == 0 {
		return f.noteFailure(f.read(f.ctx, p, offset))
	}
	return f.noteFailure(parallel.For(f.ctx, (len(p)+defaultRequestBytes-1)/defaultRequestBytes, 16, func(ctx context.Context, i int) error {
		at := i * defaultRequestBytes
		return f.read(ctx, p[at:min(at+defaultRequestBytes, len(p))], offset+int64(at))
	}))
}

// read fills p from the local copy, or with a request.
func (f *File) read(ctx context.Context, p []byte, offset int64) error {
	if f.local != nil {
		return f.local.Read(ctx, f.Memory, p, offset, f.download)
	}
	return f.download(ctx, p, offset)
}

func (f *File) download(ctx context.Context, p []byte, offset int64) error {
	return f.guard.read(ctx, f.object, p, offset)
}

// noteFailure records a failure, and returns the first.
func (f *File) noteFailure(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil {
		f.failure = err
	}
	return f.failure
}

// A request is one range that is being fetched, with its memory.
// Its sequence, its goroutine and each reader hold a reference.
type request struct {
	offset int64
	data   mem.Buffer
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	wanted bool // A read has come to it, so it is not to be cancelled.
}

func (r *request) end() int64 { return r.offset + int64(len(r.data.Bytes)) }

func (r *request) wait() error {
	<-r.done
	return r.err
}

func (r *request) arrived() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *request) drop() {
	if !r.wanted {
		r.cancel()
	}
	r.data.Release()
}

// inFlight counts the requests of all files that have yet to come.
var inFlight atomic.Int64

func (f *File) startRequest(offset, size int64) *request {
	r := &request{offset: offset, data: f.Memory.Alloc(int(size)), done: make(chan struct{})}
	ctx, cancel := context.WithCancel(f.ctx)
	r.cancel = cancel
	data := r.data.Retain()
	inFlight.Add(1)
	f.running.Go(func() {
		defer close(r.done)
		defer parallel.Recover(&r.err)
		defer inFlight.Add(-1)
		defer data.Release()
		defer cancel()
		r.err = f.read(ctx, data.Bytes, offset)
	})
	return r
}

// Close cancels the requests in flight, waits for them, and frees all that was fetched.
func (f *File) Close() {
	f.cancel()
	f.running.Wait()
	for _, s := range f.sequences {
		s.drop(len(s.requests))
	}
	f.endUse()
}
