package storage

import (
	"errors"
	"slices"
	"syscall"

	"headrace/arrowio/storage/objectstore"
)

// ofOneFile are the system's errors that describe a path. Any other, such as EMFILE, ENOMEM, EIO or
// ESTALE, could as well have struck the next file, and may be gone in a moment.
var ofOneFile = []syscall.Errno{
	syscall.ENOENT, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EACCES, syscall.EPERM, syscall.ENXIO,
}

// Outage reports whether an error is a fault of this host or of a remote store. It says nothing of
// the data, so it must never be skipped, counted or cached as a bad record.
func Outage(err error) bool {
	var errno syscall.Errno
	return objectstore.Outage(err) || errors.As(err, &errno) && !slices.Contains(ofOneFile, errno)
}
