package localfs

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
	File
	path      string
	size      int64
	unchecked atomic.Int64 // Bytes since the time was last looked at.

	mu            sync.Mutex
	modified      int64
	first, latest rangeChecksum
}

// A rangeChecksum is the checksum of a range that has been read.
type rangeChecksum struct {
	offset, size int64
	sum          uint32
}

// Smaller reads, as of single rows, would pay too much for the look.
const minWatchedRead, bytesPerCheck, checksumBytes = 16 << 10, 256 << 10, 4 << 10

var errRewritten = errors.New("the file was rewritten while it was being read. Run again once it is complete")

// Watch returns file with reads that fail once it has been overwritten.
// It leaves alone a file that is so small that it is read at once.
func Watch(file File, path string, now *Status) File {
	if now.Size <= 4*minWatchedRead {
		return file
	}
	w := &watchedFile{File: file, path: path, size: now.Size, modified: now.Modified()}
	w.unchecked.Store(bytesPerCheck)
	return w
}

func (w *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.File.ReadAt(p, offset)
	last := n > 0 && offset+int64(n) == w.size
	if err != nil || !last && (n < minWatchedRead || w.unchecked.Add(int64(n)) < bytesPerCheck) {
		return n, err
	}
	w.unchecked.Store(0)
	size := min(n, checksumBytes)
	if err := w.check(rangeChecksum{offset + int64(n-size), int64(size), crc32.ChecksumIEEE(p[n-size : n])}); err != nil {
		return 0, err
	}
	return n, nil
}

func (w *watchedFile) check(read rangeChecksum) error {
	now, err := Stat(w.path)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && now.Modified() != w.modified {
		for _, earlier := range []rangeChecksum{w.first, w.latest} {
			again := make([]byte, earlier.size)
			if n, err := w.File.ReadAt(again, earlier.offset); err != nil {
				return err
			} else if crc32.ChecksumIEEE(again[:n]) != earlier.sum {
				return errRewritten
			}
		}
		w.modified = now.Modified()
	}
	if w.latest = read; w.first.size == 0 {
		w.first = read
	}
	return nil
}
