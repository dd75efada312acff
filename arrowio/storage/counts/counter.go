package counts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/offsets"
)

// A Counter holds the counts of one reader's files. It is safe for concurrent use.
type Counter struct {
	format formats.Format
	reader string
	files  []storage.File
	known  []atomic.Pointer[entry]
	tables []atomic.Pointer[offsets.Table]
}

// NewCounter reads nothing. reader names the format, and its arguments that change a count.
func NewCounter(f formats.Format, reader string, files []storage.File) *Counter {
	return &Counter{f, reader, files, make([]atomic.Pointer[entry], len(files)), make([]atomic.Pointer[offsets.Table], len(files))}
}

// Known returns a file's counts, or nil if it has not been counted.
func (c *Counter) Known(file int) *Counts {
	if e := c.known[file].Load(); e != nil {
		return &e.Counts
	}
	return nil
}

func (c *Counter) entryKey(file int) entryKey {
	return entryKey{path.Base(c.files[file].Name), c.reader}
}

// userCachePath returns where this user keeps a file's counts, or "".
func (c *Counter) userCachePath(file int) string {
	return storage.UserCache("counts", c.files[file], c.reader)
}

// Forget removes this user's copy of counts or offsets that have proved wrong.
func (c *Counter) Forget(file int) {
	c.tables[file].Store(nil)
	_ = os.Remove(c.userCachePath(file))
	_ = os.Remove(c.ownOffsets(file))
}

// A Lookup is one search for counts, which reads each index once. It is safe for concurrent use.
type Lookup struct {
	*Counter
	Context context.Context
	Memory  *mem.Account
	Recount bool // It trusts no counts from before.

	Progress func(file int, offset int64) // If set, it is told how far each scan has come.

	indices sync.Map // Of functions that return an index, by location.

	// What the user should hear of: the first of each kind of trouble, and the work done.
	BadIndex, NotSaved atomic.Pointer[error]
	Scanned            atomic.Int64
}

// Count makes a file's counts known: from this user's copy, the index beside it, or a scan.
func (c *Lookup) Count(number int) error {
	if !c.Recount && c.known[number].Load() != nil {
		return nil
	}
	if e := c.remembered(number); e != nil {
		c.known[number].Store(e)
		return nil
	}
	e, listed, err := c.findListed(number)
	if err == nil && !listed {
		err = c.scanInto(e, number, nil)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.files[number].Path, err)
	}
	c.remember(number, e)
	return nil
}

// remembered returns this user's copy of a file's entry, or nil.
func (c *Lookup) remembered(number int) *entry {
	if own := c.userCachePath(number); !c.Recount && own != "" {
		kept, _ := loadIndex(c.Context, own)
		if e := kept[c.entryKey(number)]; e.isOf(c.files[number]) {
			return e
		}
	}
	return nil
}

// remember makes an entry known, and keeps a copy for this user.
func (c *Lookup) remember(number int, e *entry) {
	c.known[number].Store(e)
	if own := c.userCachePath(number); e.Damage == nil && own != "" {
		err := os.MkdirAll(filepath.Dir(own), 0o700)
		if err == nil {
			err = index{e.entryKey: e}.save(c.Context, own)
		}
		if err != nil {
			c.NotSaved.CompareAndSwap(nil, &err)
		}
	}
}

// isOf reports whether an entry is surely of a file, without reading that.
func (e *entry) isOf(file storage.File) bool {
	return e != nil && e.Size == file.Size && e.Version == file.Version() && e.Version != ""
}

// findListed returns a file's entry, which has counts only if the index beside the file lists them.
func (c *Lookup) findListed(number int) (_ *entry, found bool, err error) {
	file := c.files[number]
	var listed *entry
	if !c.Recount {
		if listed = c.indexBeside(file)[c.entryKey(number)]; listed.isOf(file) {
			return listed, true, nil
		}
	}
	e := &entry{entryKey: c.entryKey(number), Size: file.Size, Version: file.Version()}
	if e.Sample, err = sample(c.Context, file); err != nil {
		return nil, false, err
	}
	// A copy or an upload has another version, and the same ends.
	if listed != nil && listed.Size == e.Size && listed.Sample == e.Sample {
		e.Counts = listed.Counts
		return e, true, nil
	} else if listed != nil {
		c.rejectIndex(file, errors.New("the file has changed since it was written. Call write_index() again"))
	}
	return e, false, nil
}

// scanInto gives an entry its counts by a scan, which also passes the records to w if there is one.
func (c *Lookup) scanInto(e *entry, number int, w *offsets.Writer) error {
	file, watch := c.files[number], watcher{offsets: w}
	if c.Progress != nil {
		watch.reached = func(offset int64) { c.Progress(number, offset) }
	}
	// Starts lie closer where files are few, since many ranks may then share one.
	counts, err := count(c.Context, c.Memory, c.format, file, max(1<<16/len(c.files), 16), watch)
	if err != nil {
		return err
	}
	// A remote file's version is checked by every read, so only an index, which serves its copies, needs these.
	if !file.Remote() || c.Recount {
		if err := counts.addChecks(c.Context, file); err != nil {
			return err
		}
	}
	c.Scanned.Add(1)
	e.Counts = *counts
	return nil
}

func (c *Lookup) indexBeside(file storage.File) index {
	location := file.Sibling(indexName)
	load, _ := c.indices.LoadOrStore(location, sync.OnceValue(func() index {
		entries, err := loadIndex(c.Context, location)
		// A store that allows no listing answers 403 for what is not there.
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			c.rejectIndex(file, err)
		}
		return entries
	}))
	return load.(func() index)()
}

func (c *Lookup) rejectIndex(file storage.File, cause error) {
	err := fmt.Errorf("the index beside %s is not used: %w", file.Path, cause)
	c.BadIndex.CompareAndSwap(nil, &err)
}
