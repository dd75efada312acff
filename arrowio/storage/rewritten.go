package storage

import (
	"errors"
	"hash/crc32"
	"sync"
	"sync/atomic"
)

// A local file that is overwritten while it is open would give the start of one version and the rest
// of another, with a record torn between them. Its time alone cannot tell, since people touch files. So
// once the time has changed, some bytes that were read before are read again.
type watchedFile struct {
	object
	path      string
	size      int64
	unchecked atomic.Int64 // Bytes since the time was last looked at.

	mu            sync.Mutex
	modified      int64
	first, latest witness
}

// A witness is the checksum of a range that has been read.
type witness struct {
	Range
	sum uint32
}

// Smaller reads, as of single rows, would pay too much for the look.
const leastWatchedRead, bytesPerLook, witnessBytes = 16 << 10, 256 << 10, 4 << 10

var errRewritten = errors.New("the file was rewritten while it was being read. Run again once it is complete")

// watched leaves alone a file that is so small that it is read at once.
func watched(file object, path string, now *status) object {
	if now.Size <= 4*leastWatchedRead {
		return file
	}
	w := &watchedFile{object: file, path: path, size: now.Size, modified: now.modified()}
	w.unchecked.Store(bytesPerLook)
	return w
}

func (w *watchedFile) readAt(p []byte, offset int64) (int, error) {
	n, err := w.object.readAt(p, offset)
	last := n > 0 && offset+int64(n) == w.size
	if err != nil || !last && (n < leastWatchedRead || w.unchecked.Add(int64(n)) < bytesPerLook) {
		return n, err
	}
	w.unchecked.Store(0)
	size := min(n, witnessBytes)
	if err := w.look(witness{Range{offset + int64(n-size), int64(size)}, crc32.ChecksumIEEE(p[n-size : n])}); err != nil {
		return 0, err
	}
	return n, nil
}

func (w *watchedFile) look(read witness) error {
	now, err := stat(w.path)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && now.modified() != w.modified {
		for _, earlier := range []witness{w.first, w.latest} {
			again := make([]byte, earlier.Size)
			if n, err := w.object.readAt(again, earlier.Offset); err != nil {
				return err
			} else if crc32.ChecksumIEEE(again[:n]) != earlier.sum {
				return errRewritten
			}
		}
		w.modified = now.modified()
	}
	if w.latest = read; w.first.Size == 0 {
		w.first = read
	}
	return nil
}
