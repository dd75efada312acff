package localfs

import (
	"errors"
	"sync/atomic"
	"syscall"
)

// keptDescriptors counts the local files of the whole process that are open between reads.
var keptDescriptors atomic.Int64

// keepOpen consumes a descriptor. A mixture can read more files at once than a process may open, so those
// beyond a quarter of its limit are opened again for each read.
func keepOpen(d descriptor, path string, opened Status) File {
	const alwaysKept = 4
	var limit syscall.Rlimit
	n := keptDescriptors.Add(1)
	if n <= alwaysKept || syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || uint64(n) <= limit.Cur/4 {
		return keptFile{d}
	}
	keptFile{d}.Close()
	return &reopenedFile{path, opened}
}

type keptFile struct{ descriptor }

func (f keptFile) Close() {
	f.descriptor.Close()
	keptDescriptors.Add(-1)
}

type reopenedFile struct {
	path  string
	first Status
}

func (f *reopenedFile) ReadAt(p []byte, offset int64) (int, error) {
	d, now, err := openDescriptor(f.path)
	if err != nil {
		return 0, err
	}
	defer d.Close()
	if now.Dev != f.first.Dev || now.Ino != f.first.Ino || now.Size != f.first.Size {
		return 0, errors.New("the file was replaced while it was being read. Create the dataset again")
	}
	return d.ReadAt(p, offset)
}

func (*reopenedFile) Close() {}
