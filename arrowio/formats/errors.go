package formats

import (
	"errors"
	"fmt"
)

// A FileError is about the contents of a file, and not about the arguments that it is read with.
type FileError struct{ Err error }

func (e FileError) Error() string { return e.Err.Error() }
func (e FileError) Unwrap() error { return e.Err }

// InFile returns a FileError that begins with the file's path.
func InFile(path string, err error) error { return FileError{fmt.Errorf("%s: %w", path, err)} }

// Damaged returns the error for data that contradicts its format.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("the data is damaged: %s. Copy or write it again", fmt.Sprintf(format, args...))
}

// ErrCheckpoint reports a checkpoint that no scan of the file could have given.
var ErrCheckpoint = errors.New("the saved position is not one in this file. Restore the state on the data that it was saved from")
