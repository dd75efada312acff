package storage

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"syscall"

	"headrace/arrowio/storage/localfs"
)

// A ScratchFile is written once and then read. It has no name, so it is gone when it is closed or the process
// dies. A failed write shows in Err.
type ScratchFile struct {
	file          *os.File
	out           *bufio.Writer
	size, checked int64
	err           error
}

// A scratch file leaves this much of its disk to others, and looks again each time that it has grown by a quarter of that.
const spareDiskBytes = 256 << 20

// ScratchFolder returns TMPDIR or else, since /tmp is often memory, /var/tmp if that can be written.
func ScratchFolder() string {
	const onDisk, writable = "/var/tmp", 2
	if os.Getenv("TMPDIR") == "" && syscall.Access(onDisk, writable) == nil {
		return onDisk
	}
	return os.TempDir()
}

// NewScratchFile creates a file in ScratchFolder.
func NewScratchFile() (*ScratchFile, error) {
	file, err := os.CreateTemp(ScratchFolder(), "headrace-")
	if err != nil {
		return nil, localfs.WithAdvice(err)
	}
	_ = os.Remove(file.Name())
	return &ScratchFile{file: file, out: bufio.NewWriterSize(file, 256<<10)}, nil
}

// WriteBytes appends some bytes.
func (f *ScratchFile) WriteBytes(p []byte) {
	if _, err := f.out.Write(p); err != nil {
		f.err = localfs.WithAdvice(err)
	}
	f.size += int64(len(p))
}

// WriteNumber appends 8 little-endian bytes.
func (f *ScratchFile) WriteNumber(n uint64) {
	f.WriteBytes(binary.LittleEndian.AppendUint64(f.out.AvailableBuffer(), n))
}

// WriteCount appends an unsigned varint.
func (f *ScratchFile) WriteCount(n int) {
	f.WriteBytes(binary.AppendUvarint(f.out.AvailableBuffer(), uint64(n)))
}

// Size returns the bytes so far.
func (f *ScratchFile) Size() int64 { return f.size }

// Err returns why the file must not grow.
func (f *ScratchFile) Err() error {
	if f.err == nil && f.size-f.checked >= spareDiskBytes/4 {
		var disk syscall.Statfs_t
		if f.checked = f.size; syscall.Fstatfs(int(f.file.Fd()), &disk) == nil && disk.Blocks > 0 && int64(disk.Bavail)*disk.Bsize < spareDiskBytes {
			f.err = fmt.Errorf("less than %d MiB of the disk is left", spareDiskBytes>>20)
		}
	}
	return f.err
}

// Finish returns the file to be read, until Close.
func (f *ScratchFile) Finish() (File, error) {
	if err := f.out.Flush(); err != nil {
		return File{}, localfs.WithAdvice(err)
	}
	return File{Path: fmt.Sprint("/proc/self/fd/", f.file.Fd()), Size: f.size}, nil
}

// Close frees the file's room, once its readers are closed too.
func (f *ScratchFile) Close() { _ = f.file.Close() }
