package storage

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/readahead"
)

// A Sampling says which bytes stand for the contents of some files. Unlike a time or an ETag, they
// are the same in every copy. Saved states depend on which bytes they are.
type Sampling struct {
	Files      int // At most so many, evenly spaced from the first to the last.
	Pieces     int // Of each file, likewise. A file that is no longer than they are is read whole.
	PieceBytes int
}

// Spaced returns the i-th of n numbers that are evenly spaced from 0 to last.
func Spaced(i, n int, last int64) int64 {
	if n == 1 {
		return 0
	}
	gaps := int64(n - 1)
	return last/gaps*int64(i) + last%gaps*int64(i)/gaps
}

// Choose returns the files that are sampled.
func (s Sampling) Choose(files []File) []File {
	chosen := make([]File, min(s.Files, len(files)))
	for i := range chosen {
		chosen[i] = files[Spaced(i, len(chosen), int64(len(files)-1))]
	}
	return chosen
}

// Checksum returns the CRC-32 of a file's pieces. That of a remote file is kept for its version, so a
// later process need not ask the store.
func (s Sampling) Checksum(ctx context.Context, file File) (uint32, error) {
	if !file.Remote() || file.Unversioned() {
		return s.read(ctx, file)
	}
	path := UserCache("samples", file, fmt.Sprint(file.Size, file.Version(), s.Pieces, s.PieceBytes))
	text, _ := os.ReadFile(path)
	if kept, err := strconv.ParseUint(string(text), 10, 32); err == nil {
		return uint32(kept), nil
	}
	sum, err := s.read(ctx, file)
	if err == nil && path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = saveLocal(path, fmt.Append(nil, sum)) // It can be read again.
	}
	return sum, err
}

func (s Sampling) read(ctx context.Context, file File) (sum uint32, _ error) {
	r, err := Open(readahead.WithOptions(ctx, readahead.Options{Memory: new(mem.Account)}), file)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	size, pieces := int64(s.PieceBytes), s.Pieces
	whole := file.Size <= size*int64(pieces)
	buffer := make([]byte, min(size, file.Size))
	for i := range pieces {
		at := Spaced(i, pieces, file.Size-size)
		if whole {
			at = min(int64(i)*size, file.Size)
		}
		piece := buffer[:min(size, file.Size-at)]
		if len(piece) == 0 {
			break
		} else if _, err := r.ReadAt(piece, at); err != nil {
			return 0, err
		}
		if at == 0 && len(piece) >= 8 && bytes.HasPrefix(piece, []byte{0x1f, 0x8b, 8}) {
			clear(piece[4:8]) // A gzip header says when the file was compressed.
		}
		sum = crc32.Update(sum, crc32.IEEETable, piece)
	}
	return sum, nil
}

// Checksums returns the Checksum of each file.
func (s Sampling) Checksums(ctx context.Context, files []File) ([]uint32, error) {
	sums := make([]uint32, len(files))
	return sums, parallel.For(ctx, len(files), Concurrency(files), func(ctx context.Context, i int) (err error) {
		sums[i], err = s.Checksum(ctx, files[i])
		return err
	})
}

// coarsestClock is the longest that a file system may give two writes the same time.
const coarsestClock = 2 * time.Second

// Stamp returns text that changes whenever a file may have. It is "" if there is no telling, as just
// after a write. The time of a status change is in it, since no program can set that back.
func Stamp(files []File) string {
	hash := crc32.NewIEEE()
	for _, file := range files {
		if file.Unversioned() {
			return ""
		} else if file.Remote() { // No other version can be read.
			continue
		}
		now, err := localfs.Stat(file.Path)
		if err != nil || time.Since(time.Unix(now.Ctim.Unix())) < coarsestClock {
			return ""
		}
		_, _ = fmt.Fprintln(hash, now.Ino, now.Ctim.Nano(), now.Modified())
	}
	return fmt.Sprint(hash.Sum32())
}

// HashUnversioned downloads into a hash those of some files that are Unversioned.
func HashUnversioned(ctx context.Context, hash io.Writer, files []File) error {
	for _, file := range files {
		if !file.Unversioned() {
			continue
		}
		r, err := Open(ctx, file)
		if err != nil {
			return err
		}
		_, err = io.Copy(hash, io.NewSectionReader(r, 0, r.size))
		if r.Close(); err != nil {
			return err
		}
	}
	return nil
}
