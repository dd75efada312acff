package readahead

import (
	"context"
	"sync"
	"sync/atomic"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/objectstore"
)

// An Options says how far the remote files that are opened with a context may be fetched ahead.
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
	object   *objectstore.Object
	guard    versionGuard
	ctx      context.Context
	cancel   context.CancelFunc
	unuse    func()
	requests sync.WaitGroup

	mu      sync.Mutex
	lanes   []*lane
	holds   []int64
	reads   int64 // So far. It is the clock by which lanes grow stale.
	failure error
}

// Open makes no request. Reads fail once ctx is done.
func Open(ctx context.Context, o *objectstore.Object) *File {
	f := &File{object: o, unuse: o.Use()}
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
		piece, size, err := f.pieceAt(at, int64(len(p)-done))
		if err == nil && piece == nil {
			err = f.fetch(p[done:][:size], at)
		} else if err == nil {
			if err = f.note(piece.wait()); err == nil {
				copy(p[done:], piece.data.Bytes[at-piece.offset:])
			}
			piece.data.Release()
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
	if err := f.note(nil); err != nil {
		return err
	} else if len(p) <= usualPiece || f.Bytes == 0 {
		return f.note(f.guard.read(f.ctx, f.object, p, offset))
	}
	return f.note(parallel.For(f.ctx, (len(p)+usualPiece-1)/usualPiece, 16, func(ctx context.Context, i int) error {
		at := i * usualPiece
		return f.guard.read(ctx, f.object, p[at:min(at+usualPiece, len(p))], offset+int64(at))
	}))
}

// note records a failure, and returns the first.
func (f *File) note(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil {
		f.failure = err
	}
	return f.failure
}

// A piece is the memory of one request. Its lane, its request and each reader hold a reference.
type piece struct {
	offset int64
	data   mem.Buffer
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	wanted bool // A read has come to it, so it is not to be cancelled.
}

func (p *piece) end() int64 { return p.offset + int64(len(p.data.Bytes)) }

func (p *piece) wait() error {
	<-p.done
	return p.err
}

func (p *piece) arrived() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *piece) drop() {
	if !p.wanted {
		p.cancel()
	}
	p.data.Release()
}

// inFlight counts the pieces of all files that have yet to come.
var inFlight atomic.Int64

func (f *File) request(offset, size int64) *piece {
	p := &piece{offset: offset, data: f.Memory.Alloc(int(size)), done: make(chan struct{})}
	ctx, cancel := context.WithCancel(f.ctx)
	p.cancel = cancel
	data := p.data.Retain()
	inFlight.Add(1)
	f.requests.Go(func() {
		defer close(p.done)
		defer parallel.Recover(&p.err)
		defer inFlight.Add(-1)
		defer data.Release()
		defer cancel()
		p.err = f.guard.read(ctx, f.object, data.Bytes, offset)
	})
	return p
}

// Close cancels the requests in flight, waits for them, and frees all that was fetched.
func (f *File) Close() {
	f.cancel()
	f.requests.Wait()
	for _, l := range f.lanes {
		l.drop(len(l.pieces))
	}
	f.unuse()
}
