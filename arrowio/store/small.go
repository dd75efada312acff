package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// Sibling returns the location of a name in the file's folder. It keeps any secret of the file's
// own URL, so it is for Load and Save, and never for a message.
func (f File) Sibling(name string) string { return filepath.Join(filepath.Dir(f.Path), name) }

// Load returns all of one small file. Its errors name the file, and are fs.ErrNotExist or
// fs.ErrPermission where that is the cause.
func Load(_ context.Context, location string) ([]byte, error) {
	path, err := localPath(location)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Save creates or replaces one small file. A reader sees all of the old one or all of the new.
func Save(_ context.Context, location string, data []byte) error {
	path, err := localPath(location)
	if err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	if err = os.WriteFile(draft, data, 0o666); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("%s cannot be written: %w", path, withCure(err))
	}
	return nil
}
