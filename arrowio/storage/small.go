package storage

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
)

// Load returns all of one small file. Its errors name the file, and are fs.ErrNotExist or
// fs.ErrPermission where that is the cause.
func Load(ctx context.Context, location string) ([]byte, error) {
	if !objectstore.IsURL(location) {
		path, err := localfs.Resolve(location)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	o, err := objectstore.Parse(location)
	if err != nil {
		return nil, err
	}
	var data []byte
	if err = o.Stat(ctx); err == nil && o.Size > int64(DefaultLimit) {
		err = fmt.Errorf("it has %d bytes, which is too many to be what was expected. Remove it", o.Size)
	} else if err == nil {
		data = make([]byte, o.Size)
		err = ReadFile(ctx, FileOf(o), data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o, err)
	}
	return data, nil
}

// Stat returns the one file at a location.
func Stat(ctx context.Context, location string) (File, error) {
	if objectstore.IsURL(location) {
		o, err := objectstore.Parse(location)
		if err == nil {
			err = o.Stat(ctx)
		}
		if err != nil {
			return File{}, err
		}
		return FileOf(o), nil
	}
	s, err := localfs.Stat(location)
	if err != nil {
		return File{}, fmt.Errorf("%s cannot be read: %w", location, localfs.WithAdvice(err))
	}
	return File{Path: location, Size: s.Size}, nil
}

// LoadStart returns up to n bytes from the start of a file.
func LoadStart(ctx context.Context, location string, n int64) ([]byte, error) {
	file, err := Stat(ctx, location)
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(n, file.Size))
	return data, ReadFile(ctx, file, data)
}

// Save creates or replaces one small file. A reader sees all of the old one or all of the new.
func Save(ctx context.Context, location string, data []byte) error {
	if !objectstore.IsURL(location) {
		return saveLocal(location, data)
	}
	o, err := objectstore.Parse(location)
	if err != nil {
		return err
	} else if err := o.Write(ctx, data); err != nil {
		return fmt.Errorf("%s cannot be written: %w", o, err)
	}
	return nil
}

func saveLocal(location string, data []byte) error {
	path, err := localfs.Resolve(location)
	if err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	if err = os.WriteFile(draft, data, 0o666); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("%s cannot be written: %w", path, localfs.WithAdvice(err))
	}
	return nil
}
