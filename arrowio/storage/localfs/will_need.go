package localfs

import "golang.org/x/sys/unix"

// WillNeed has the system start to read a range into the page cache, and does not wait for it.
func (d descriptor) WillNeed(offset, size int64) {
	if size > 0 { // 0 would mean the rest of the file.
		_ = unix.Fadvise(int(d), offset, size, unix.FADV_WILLNEED)
	}
}

func (f *reopenedFile) WillNeed(offset, size int64) {
	if d, _, err := openDescriptor(f.path); err == nil {
		d.WillNeed(offset, size)
		d.Close()
	}
}
