package indexed

import (
	"context"
	"sync"

	"headrace/arrowio/storage"
)

// maxOpen leaves most of the usual limit of 1,024 descriptors to the host.
const maxOpen = 128

// Files keeps the files of one pass open between reads. It is safe for concurrent use.
type Files struct {
	ctx     context.Context
	remote  bool           // Some are.
	numbers map[string]int // Of the files, by path.
	mapped  *storage.MappedFiles

	mu     sync.Mutex
	open   map[*storage.File]*openFile
	closed bool
}

type openFile struct {
	*storage.Reader
	users int // The reads in progress, and the map.
}

// Files returns the catalog's files, whose reads fail once ctx is done.
func (c *Catalog) Files(ctx context.Context) *Files {
	return &Files{ctx: ctx, remote: c.Remote, numbers: c.numbers, open: map[*storage.File]*openFile{}}
}

func (f *Files) acquire(file *storage.File) (*openFile, error) {
	f.mu.Lock()
	o := f.open[file]
	if o != nil {
		o.users++
	}
	f.mu.Unlock()
	if o != nil {
		return o, nil
	}
	reader, err := storage.Open(f.ctx, *file)
	if err != nil {
		return nil, err
	}
	o = &openFile{reader, 1}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.open[file] != nil {
		return o, nil
	}
	// Any file will do: a shuffle has no pattern, and a pass in order never comes back to one.
	for other := range f.open {
		if len(f.open) < maxOpen {
			break
		}
		f.evict(other)
	}
	f.open[file], o.users = o, 2
	return o, nil
}

func (f *Files) evict(file *storage.File) {
	f.open[file].leave()
	delete(f.open, file)
}

func (o *openFile) leave() {
	if o.users--; o.users == 0 {
		o.Close()
	}
}

func (f *Files) release(o *openFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	o.leave()
}

// Close closes each file as soon as no read is using it.
func (f *Files) Close() {
	f.mapped.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for file := range f.open {
		f.evict(file)
	}
}
