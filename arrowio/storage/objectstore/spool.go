package objectstore

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"headrace/arrowio/parallel"
)

// A spool serves the reads of an object whose server ignores Range, from one download into a
// temporary file. All who have the object open share that.
type spool struct {
	source httpStore

	mu      sync.Mutex
	users   int
	current *download
}

// linger keeps a whole download for the next reader, such as that of the next row group.
const linger = 5 * time.Second

type download struct {
	file   *os.File
	cancel context.CancelFunc
	worker sync.WaitGroup

	// These are guarded by the spool.
	size    int64
	err     error
	changed chan struct{} // Closed, and replaced, when either of those changes.
}

func (s *spool) use() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	return func() {
		s.mu.Lock()
		s.users--
		whole := s.current != nil && s.current.err == io.EOF
		s.mu.Unlock()
		if whole {
			time.AfterFunc(linger, s.dropIfIdle)
		} else {
			s.dropIfIdle()
		}
	}
}

func (s *spool) dropIfIdle() {
	defer parallel.Recover(new(error)) // It may run on a timer, where nobody can be told.
	s.mu.Lock()
	d := s.current
	if s.users > 0 || d == nil {
		s.mu.Unlock()
		return
	}
	s.current = nil
	s.mu.Unlock()
	d.cancel()
	d.worker.Wait()
	_ = d.file.Close()
}

func spoolFailure(err error) error {
	return newError(nil, "the server ignores Range, so the object must pass through a temporary file (%s). "+
		"Point TMPDIR at a folder with room for it", err)
}

func (s *spool) read(ctx context.Context, o *Object, p []byte, offset int64) error {
	defer s.use()()
	for {
		d, changed, err := s.progress(o, offset+int64(len(p)))
		if err != nil {
			return err
		} else if changed == nil {
			if _, err := d.file.ReadAt(p, offset); err != nil {
				return spoolFailure(err)
			}
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// progress returns the download and, unless it has reached end, what to wait for.
func (s *spool) progress(o *Object, end int64) (*download, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		file, err := os.CreateTemp("", "headrace-")
		if err != nil {
			return nil, nil, spoolFailure(err)
		}
		_ = os.Remove(file.Name()) // So nothing is left, however the process ends.
		ctx, cancel := context.WithCancel(context.Background())
		d := &download{file: file, cancel: cancel, changed: make(chan struct{})}
		s.current = d
		d.worker.Go(func() {
			var err error
			defer func() { s.announce(d, 0, cmp.Or(err, io.EOF)) }()
			defer parallel.Recover(&err)
			err = o.retry(ctx, func() (int, error) {
				before := d.size
				err := s.resume(ctx, o, d)
				return int(d.size - before), err
			})
		})
	}
	if d := s.current; d.size < end {
		return d, d.changed, d.err
	}
	return s.current, nil, nil
}

func (s *spool) announce(d *download, more int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(d.changed)
	d.size, d.err, d.changed = d.size+int64(more), err, make(chan struct{})
}

func (s *spool) resume(ctx context.Context, o *Object, d *download) error {
	response, err := s.source.open(ctx, o, d.size, o.Size)
	if err != nil {
		return err
	}
	defer closeResponse(response)
	for buffer := make([]byte, 256<<10); d.size < o.Size; {
		n, err := response.Body.Read(buffer)
		if d.size+int64(n) > o.Size {
			return errChanged
		} else if _, err := d.file.WriteAt(buffer[:n], d.size); err != nil {
			return spoolFailure(err)
		}
		s.announce(d, n, nil)
		if err == io.EOF && d.size < o.Size {
			return errEndedEarly
		} else if err != nil && d.size < o.Size {
			return err
		}
	}
	return nil
}

// Ranged reports whether the server gives just the part of the object that is asked for.
func (o *Object) Ranged() bool { return o.spool == nil }
