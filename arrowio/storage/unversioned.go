package storage

import (
	"context"
	"io"
)

// Unversioned reports whether only the file's bytes can tell that it has changed.
func (f File) Unversioned() bool { return f.Version() == "" }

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
		_, err = io.Copy(hash, &section{file: r})
		if r.Close(); err != nil {
			return err
		}
	}
	return nil
}
