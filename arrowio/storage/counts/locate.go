package counts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/offsets"
)

// Offsets returns a file's table of offsets, or nil if Locate has not found it. If the file ends in damage,
// the table lacks that last record.
func (c *Counter) Offsets(file int) *offsets.Table { return c.tables[file].Load() }

// ownOffsets returns where this user keeps a file's offsets, or "".
func (c *Counter) ownOffsets(file int) string {
	if own := c.userCachePath(file); own != "" {
		return strings.TrimSuffix(own, ".json") + ".offsets"
	}
	return ""
}

// offsetsBeside returns where write_index stores a file's offsets. Listings pass over it, as it is hidden.
func (c *Counter) offsetsBeside(file int) string {
	key := c.entryKey(file)
	return c.files[file].Sibling(fmt.Sprintf(".headrace-%.8x.offsets", sha256.Sum256([]byte(key.Name+"\x00"+key.Reader))))
}

// Locate is Count that also makes the file's offsets known. With Recount, it stores them beside the file.
// It returns formats.ErrCannotSeek if there can be none, or if there is nowhere to keep them.
func (c *Lookup) Locate(number int) error {
	file := c.files[number]
	if _, seeks := c.format.(formats.RandomAccess); !seeks || !file.Seekable() {
		return formats.ErrCannotSeek
	}
	if !c.Recount {
		// This user's cache may have been deleted since the last pass.
		if t := c.Offsets(number); t != nil && (t.File.Remote() || t.Sound(c.Context)) || c.adopt(number, c.remembered(number)) {
			return nil
		}
	}
	e, listed, err := c.findListed(number)
	if err == nil && listed && c.adopt(number, e) {
		c.remember(number, e)
		return nil
	} else if err == nil {
		if listed && e.Offsets != nil && c.withinLimits(e.Offsets) {
			c.rejectIndex(file, errors.New("the file of its offsets is missing or damaged. Call write_index() again"))
		}
		err = c.scanOffsets(number, &entry{entryKey: e.entryKey, Size: e.Size, Version: e.Version, Sample: e.Sample})
	}
	if err != nil && !errors.As(err, new(WriteError)) {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return err
}

// withinLimits reports whether no record is refused for its size, which would change what a scan finds.
func (c *Lookup) withinLimits(s *offsets.Summary) bool {
	return s.Longest <= min(int64(c.format.(formats.RandomAccess).RecordLimit()), c.Memory.LargestRecord())
}

// adopt makes an entry known, if the table that it describes is in this user's cache or beside the file.
func (c *Lookup) adopt(number int, e *entry) bool {
	if e == nil || e.Offsets == nil || !c.withinLimits(e.Offsets) {
		return false
	}
	for _, location := range []string{c.ownOffsets(number), c.offsetsBeside(number)} {
		file, err := storage.Stat(c.Context, location)
		if t := (&offsets.Table{Summary: *e.Offsets, Records: e.Records, File: file}); err == nil && t.Sound(c.Context) {
			c.known[number].Store(e)
			c.tables[number].Store(t)
			return true
		}
	}
	return false
}

// scanOffsets fills in an entry by a scan. The table is written under another name until it is whole.
func (c *Lookup) scanOffsets(number int, e *entry) error {
	file, location := c.files[number], c.ownOffsets(number)
	if c.Recount {
		location = c.offsetsBeside(number)
	}
	draft, err := c.createDraft(location, c.Recount && file.Remote())
	if err != nil {
		return c.notStored(file, err)
	}
	defer func() {
		_ = draft.Close()
		_ = os.Remove(draft.Name())
	}()
	w := offsets.NewWriter(draft, file.Size, crc32.ChecksumIEEE(fmt.Append(nil, e.Size, e.Version, e.Sample)))
	if err = c.scanInto(e, number, w); err != nil {
		return err
	}
	t, err := w.Finish()
	if e.Damage == nil && c.withinLimits(&t.Summary) {
		e.Offsets = &t.Summary
	} else if c.Recount {
		c.remember(number, e)
		return nil
	} else { // They depend on the reader's limits or columns, so they serve this dataset alone.
		location = fmt.Sprint(location, "-", t.Records, "-", t.Longest)
	}
	if err == nil {
		err = publish(c.Context, draft.Name(), location, c.Recount && file.Remote())
	}
	if err == nil {
		t.File, err = storage.Stat(c.Context, location)
	}
	if err != nil {
		return c.notStored(file, err)
	}
	c.remember(number, e)
	c.tables[number].Store(t)
	return nil
}

func (c *Lookup) createDraft(location string, remote bool) (*os.File, error) {
	folder := filepath.Dir(location)
	switch {
	case remote:
		folder = os.TempDir()
	case location == "":
		return nil, errors.New("this user has no folder for caches")
	case !c.Recount:
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(filepath.Join(folder, "."+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func publish(ctx context.Context, draft, location string, remote bool) error {
	if !remote {
		return os.Rename(draft, location)
	}
	table, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	return storage.Save(ctx, location, table)
}

// notStored returns the error for offsets that cannot be written. Only write_index cannot do without them.
func (c *Lookup) notStored(file storage.File, cause error) error {
	if c.Recount {
		return WriteError{file.Path, localfs.WithAdvice(cause)}
	}
	c.NotSaved.CompareAndSwap(nil, &cause)
	return formats.ErrCannotSeek
}
