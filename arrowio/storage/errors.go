package storage

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"headrace/arrowio/storage/objectstore"
)

// errorsOfOnePath are the system's errors that describe a path. Any other, such as EMFILE, ENOMEM, EIO or
// ESTALE, could as well have struck the next file, and may be gone in a moment.
var errorsOfOnePath = []syscall.Errno{
	syscall.ENOENT, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EACCES, syscall.EPERM, syscall.ENXIO,
}

// errReplaced is an outage, since it strikes every file of a folder and none of them is damaged.
var errReplaced = errors.New("its folder has been written again since the dataset was made, so a pass would mix old and new files. " +
	"Create the dataset again")

// IsOutage reports whether an error is a fault of this machine or of a remote store. It says nothing of
// the data, so it must never be skipped, counted or cached as a bad record.
func IsOutage(err error) bool {
	var errno syscall.Errno
	return objectstore.IsOutage(err) || errors.Is(err, errReplaced) || errors.As(err, &errno) && !slices.Contains(errorsOfOnePath, errno)
}

// ErrCutShort is in the chain of every error about data that ends before it should.
var ErrCutShort = errors.New("the file is cut short")

// CutShort returns an ErrCutShort that says where the data ends, as in "inside a record".
func CutShort(where string) error {
	return fmt.Errorf("%w: it ends %s. Copy or download it again", ErrCutShort, where)
}

// ErrZeros is in the chain of every error about zeros that stand where data should.
var ErrZeros = errors.New("the file holds zeros in the place of data")

// Zeros returns an ErrZeros that says where they are, as in "from line 7".
func Zeros(where string) error {
	return fmt.Errorf("%w %s, as an unfinished download does. Copy or download it again", ErrZeros, where)
}

// Unverified marks damage that may have begun anywhere in what has been read. A decompressor can go on
// for megabytes after a flipped bit, or through the zeros of an unfinished download, inventing data.
type Unverified struct{ Err error }

func (u Unverified) Error() string { return u.Err.Error() }

func (u Unverified) Unwrap() error { return u.Err }
