package counts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"headrace/arrowio/storage"
)

// indexName is the name of the index in a folder of files. Listings pass over it, as it is hidden.
const indexName = ".headrace-index.json"

// indexVersion is the version of the format that this build writes. docs/internals/indexes.md specifies it.
const indexVersion = 1

var errNewer = errors.New("it has a newer format than this release reads. Upgrade Headrace")

// An entryKey is one way of reading one file of a folder.
type entryKey struct {
	Name   string `json:"name"`
	Reader string `json:"reader"`
}

// An entry is a file's counts, with what tells whether they are still that file's.
type entry struct {
	entryKey
	Size    int64  `json:"size"`
	Version string `json:"version"`
	Sample  string `json:"sample"`
	Counts
	Types *storedTypes `json:"types,omitempty"`
}

type index map[entryKey]*entry

type storedIndex struct {
	Version int      `json:"version"`
	Files   []*entry `json:"files"`
}

// loadIndex returns an empty index where there is none, and also with any error.
func loadIndex(ctx context.Context, location string) (index, error) {
	entries := index{}
	text, err := storage.Load(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	} else if err != nil {
		return entries, err
	}
	var stored storedIndex
	err = json.Unmarshal(text, &stored)
	switch {
	case stored.Version > indexVersion:
		return entries, errNewer
	case err != nil || stored.Version < 1 || slices.ContainsFunc(stored.Files, func(e *entry) bool { return e == nil || !e.valid() }):
		return entries, errDamaged
	}
	for _, e := range stored.Files {
		entries[e.entryKey] = e
	}
	return entries, nil
}

var errDamaged = errors.New("it is damaged. Call write_index() again")

func (x index) save(ctx context.Context, location string) error {
	text, err := json.Marshal(storedIndex{indexVersion, slices.SortedFunc(maps.Values(x), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Reader, b.Reader))
	})})
	if err != nil {
		return err
	}
	return storage.Save(ctx, location, text)
}

// A WriteError is a failure to store something beside a file.
type WriteError struct {
	Path string
	Err  error
}

func (e WriteError) Error() string {
	return fmt.Sprintf("the index beside %s cannot be written: %s", e.Path, e.Err)
}
func (e WriteError) Unwrap() error { return e.Err }

// WriteIndex stores the counts so far beside the files, with what each index holds of other files.
func (c *Counter) WriteIndex(ctx context.Context) error {
	folders := map[string][]int{}
	for i, file := range c.files {
		location := file.Sibling(indexName)
		folders[location] = append(folders[location], i)
	}
	for _, location := range slices.Sorted(maps.Keys(folders)) {
		entries, err := loadIndex(ctx, location)
		if err == nil || errors.Is(err, errDamaged) {
			for _, i := range folders[location] {
				if e := c.known[i].Load(); e != nil && e.Damage == nil {
					entries[e.entryKey] = e
				} else {
					delete(entries, c.entryKey(i))
				}
			}
			err = entries.save(ctx, location)
		}
		if err != nil {
			return WriteError{c.files[folders[location][0]].Path, err}
		}
	}
	return nil
}
