package localfs

/*
#cgo CFLAGS: -O2 -Wall
#cgo noescape prefetch_ranges
#cgo nocallback prefetch_ranges
#include <sys/uio.h>

// Ranges are copied one at a time, which would wait for the start of each. A prefetch never faults.
// ranges is untyped, so that cgo does not check each pointer in it.
static void prefetch_ranges(const char *list, int count) {
	const struct iovec *ranges = (const void *)list;
	for (int i = 0; i < count; i++) {
		const char *start = ranges[i].iov_base;
		size_t size = ranges[i].iov_len <= 2048 ? ranges[i].iov_len : 128; // The CPU follows a long one by itself.
		for (size_t at = 0; at < size; at += 64) __builtin_prefetch(start + at, 0, 2);
		__builtin_prefetch(start + ranges[i].iov_len - 1, 0, 2);
		__asm__ volatile(""); // Or GCC finds that the function has no effect.
	}
}
*/
import "C"

import (
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"headrace/arrowio/streamcopy"
)

// A Mapping is a file in the address space. Only Copy reads it, since a page that has been cut off gives SIGBUS.
type Mapping struct {
	data []byte
	path string
	sharing
}

// mostMappings leaves the host most of Linux's usual 65,530.
const mostMappings = 8192

var (
	mappings atomic.Int64
	refused  atomic.Bool // A sandbox does not allow the system call.
	process  = os.Getpid()
)

// Map maps a file that has so many bytes, or returns nil. The file may then be closed.
func Map(file File, path string, size int64) *Mapping {
	if watched, ok := file.(*watchedFile); ok {
		file = watched.File
	}
	kept, ok := file.(keptFile)
	if !ok || refused.Load() {
		return nil
	}
	return share(kept.descriptor, path, size)
}

func newMapping(d descriptor, path string, size int64) *Mapping {
	if mappings.Load() >= mostMappings {
		return nil
	}
	data, err := unix.Mmap(int(d), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	mappings.Add(1)
	_ = unix.Madvise(data, unix.MADV_RANDOM)
	_ = unix.Madvise(data, unix.MADV_DONTFORK)
	return &Mapping{data: data, path: path}
}

func (m *Mapping) unmap() {
	_ = unix.Munmap(m.data)
	mappings.Add(-1)
}

// A MappedRead is one range of a mapping, and where it goes.
type MappedRead struct {
	From   *Mapping
	Offset int64
	Into   []byte
}

// MostCopied is how many reads one call of Copy takes.
const MostCopied = 64

// Copy makes some reads, and reports whether all of them have their file's bytes. pastCache says that they will not
// be looked at soon.
func Copy(reads []MappedRead, pastCache bool) bool {
	var buffer [MostCopied]unix.Iovec
	sources := buffer[:0]
	for _, read := range reads {
		size := len(read.Into)
		if read.Offset < 0 || read.Offset > int64(len(read.From.data)-size) {
			return false
		} else if size > 0 {
			sources = append(sources, unix.Iovec{Base: &read.From.data[read.Offset], Len: uint64(size)})
		}
		pastCache = pastCache && size >= streamcopy.Least
	}
	if len(sources) == 0 {
		return true
	}
	C.prefetch_ranges((*C.char)(unsafe.Pointer(&sources[0])), C.int(len(sources)))
	if canCopyDirectly(reads) {
		return copyDirectly(reads, pastCache) && !cutShort(reads)
	}
	return copyInKernel(sources, reads) && !cutShort(reads)
}

// copyInKernel takes one system call, which gives EFAULT for a page that has been cut off.
func copyInKernel(sources []unix.Iovec, reads []MappedRead) bool {
	var buffer [MostCopied]unix.RemoteIovec
	targets, total := buffer[:0], 0
	for _, read := range reads {
		size := len(read.Into)
		if total += size; size == 0 {
			continue
		}
		// The kernel pins the pages of each target, so neighbours are joined.
		if start, last := uintptr(unsafe.Pointer(&read.Into[0])), len(targets)-1; last >= 0 && targets[last].Base+uintptr(targets[last].Len) == start {
			targets[last].Len += size
		} else {
			targets = append(targets, unix.RemoteIovec{Base: start, Len: size})
		}
	}
	copied, err := unix.ProcessVMWritev(process, sources, targets, 0)
	runtime.KeepAlive(reads)
	if err == unix.ENOSYS || err == unix.EPERM {
		refused.Store(true)
	}
	return err == nil && copied == total
}

// cutShort reports whether a file has shrunk. The page in which it now ends does not fault, but reads as zeros
// from there on, so only a read that ends in a zero can be affected.
func cutShort(reads []MappedRead) bool {
	var buffer [MostCopied]*Mapping
	checked := buffer[:0]
	for _, read := range reads {
		if last := len(read.Into) - 1; last < 0 || read.Into[last] != 0 || slices.Contains(checked, read.From) {
			continue
		}
		if now, err := Stat(read.From.path); err != nil || now.Size != int64(len(read.From.data)) {
			return true
		}
		checked = append(checked, read.From)
	}
	return false
}
