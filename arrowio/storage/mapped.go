package storage

import (
	"context"
	"sync"
	"time"

	"headrace/arrowio/storage/localfs"
)

// MappedFiles is a fast path for many small reads of local files that are in the page cache, without a system call
// for each. It never fails. Whatever it does not read is left for an ordinary Reader, which tells why.
//
// A nil MappedFiles reads nothing. It is safe for concurrent use.
type MappedFiles struct {
	ctx   context.Context
	files []File
	count func(bytes int64)
	maps  []lazyMapping

	mu     sync.RWMutex // Held for writing only by Close.
	closed bool
}

type lazyMapping struct {
	once sync.Once
	*localfs.Mapping
}

// MapFiles maps each file at its first read. Mapped pages are the page cache's, but they show in the process's
// resident size. So count is told of their bytes, and MapFiles returns nil if they could come to more than most.
func MapFiles(ctx context.Context, files []File, most int64, count func(bytes int64)) *MappedFiles {
	for _, file := range files {
		if most -= file.Size; most < 0 || file.Remote() {
			return nil
		}
	}
	return &MappedFiles{ctx: ctx, files: files, count: count, maps: make([]lazyMapping, len(files))}
}

func (m *MappedFiles) mapping(number int) *localfs.Mapping {
	lazy := &m.maps[number]
	lazy.once.Do(func() {
		file := m.files[number]
		r, err := Open(m.ctx, file)
		if err != nil {
			return
		}
		defer r.Close()
		if lazy.Mapping = localfs.Map(r.object, file.Path, file.Size); lazy.Mapping != nil {
			m.count(file.Size)
		}
	})
	return lazy.Mapping
}

// firstTouch is about what it costs to map a page that is in the cache, with its neighbours.
const firstTouch = 4 * time.Microsecond

// Copy makes the first of some reads, and returns how many. It stops once it has had to wait for the device,
// since page faults ask it for one page at a time. Groups start small, so that a cold file costs few such waits.
// pastCache says that the bytes will not be looked at soon.
func (m *MappedFiles) Copy(reads []Read, pastCache bool) (done int) {
	if m == nil {
		return 0
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	var buffer [localfs.MostCopied]localfs.MappedRead
	for size := 1; done < len(reads) && !m.closed && m.ctx.Err() == nil; size = min(4*size, len(buffer)) {
		group, allowed := buffer[:0], cachedRead
		for _, read := range reads[done:min(done+size, len(reads))] {
			from := m.mapping(read.File)
			if from == nil {
				return done
			}
			group = append(group, localfs.MappedRead{From: from, Offset: read.Offset, Into: read.Into})
			allowed += firstTouch + time.Duration(len(read.Into))*cachedByte
		}
		began := time.Now()
		if !localfs.Copy(group, pastCache) {
			break
		}
		if done += len(group); time.Since(began) > allowed {
			break
		}
	}
	return done
}

// Close unmaps the files, once the calls in progress have returned.
func (m *MappedFiles) Close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for i := range m.maps {
		if lazy := &m.maps[i]; lazy.Mapping != nil {
			lazy.Close()
			lazy.Mapping = nil
			m.count(-m.files[i].Size)
		}
	}
}
