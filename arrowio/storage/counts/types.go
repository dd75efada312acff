package counts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
)

// Every rank must arrive at the same types by itself. So whether a file is observed depends only on the listing and
// the indices. This user's cache saves time, and is never asked about a file that would not be scanned without it.

// MostObservedBytes is how much of local files, as stored, is scanned for its types without being asked.
const MostObservedBytes = 1 << 30

const (
	leastRememberedBytes = 64 << 10 // A smaller file is scanned about as quickly as its entry is read.
	mostThreads          = 16
	clockTick            = 20 * time.Millisecond // A file's times may stand still for so long.
)

// storedTypes is a formats.Observer's observation of one file.
type storedTypes struct {
	Assumptions string          `json:"assumptions"`
	Found       json.RawMessage `json:"found"`
}

func (e *entry) typesUnder(assumptions string) json.RawMessage {
	if e == nil || e.Types == nil || e.Types.Assumptions != assumptions {
		return nil
	}
	return e.Types.Found
}

// Observations are what whole files show of their records' types.
type Observations struct {
	Files []storage.File
	Found []json.RawMessage // For each file, or nil.

	// Corrupt has the paths of the files that a decompressor may have invented records of. They have no say.
	Corrupt map[string]bool
}

type typeSearch struct {
	*Observations
	observer formats.Observer
	reader   string
	memory   mem.Account
	mu       sync.Mutex // For Corrupt.
}

// Observe takes each file's observation from the index beside it. It scans the other files, if they are local and
// small enough together. reader is that of NewCounter.
func Observe(ctx context.Context, observer formats.Observer, reader string, files []storage.File) (*Observations, error) {
	s := &typeSearch{observer: observer, reader: reader,
		Observations: &Observations{Files: files, Found: make([]json.RawMessage, len(files)), Corrupt: map[string]bool{}}}
	_, small := s.unobservedBytes()
	if err := s.readIndices(ctx, !small); err != nil {
		return nil, err
	}
	total, small := s.unobservedBytes()
	if !small {
		return s.Observations, nil
	}
	threads := min(runtime.GOMAXPROCS(0), mostThreads)
	return s.Observations, parallel.For(ctx, len(files), threads, func(ctx context.Context, i int) error {
		if s.Found[i] != nil {
			return nil
		}
		share := int(min(int64(threads)*files[i].Size/(total+1), files[i].Size>>20)) + 1
		return inFile(files[i], s.observeLocal(ctx, i, share))
	})
}

func inFile(file storage.File, err error) error {
	if err == nil {
		return nil
	}
	return formats.InFile(file.Path, err)
}

// unobservedBytes returns the size of the files that have no observation yet, and whether they may be scanned.
func (s *typeSearch) unobservedBytes() (total int64, small bool) {
	for i, file := range s.Files {
		if s.Found[i] != nil {
			continue
		} else if total += file.Size; file.Remote() {
			return total, false
		}
	}
	return total, total <= MostObservedBytes
}

// readIndices takes the observations that write_index has stored. An entry of another version of a file is taken
// only if ofCopies is set, and the file has the same ends.
func (s *typeSearch) readIndices(ctx context.Context, ofCopies bool) error {
	var indices sync.Map
	indexBeside := func(file storage.File) (index, error) {
		location := file.Sibling(indexName)
		load, _ := indices.LoadOrStore(location, sync.OnceValues(func() (index, error) { return loadIndex(ctx, location) }))
		entries, err := load.(func() (index, error))()
		if !storage.IsOutage(err) || errors.Is(err, fs.ErrPermission) {
			err = nil // Counting tells the user of an index that cannot be used.
		}
		return entries, err
	}
	// write_index gives every folder an index, so one request can rule out thousands.
	if !slices.ContainsFunc(s.Files, func(file storage.File) bool { return !file.Remote() }) {
		if first, err := indexBeside(s.Files[0]); len(first) == 0 {
			return err
		}
	}
	assumptions := s.observer.Assumptions()
	return parallel.For(ctx, len(s.Files), storage.Concurrency(s.Files), func(ctx context.Context, i int) error {
		file := s.Files[i]
		entries, err := indexBeside(file)
		listed := entries[entryKey{path.Base(file.Name), s.reader}]
		found := listed.typesUnder(assumptions)
		switch {
		case found == nil || listed.Size != file.Size:
		case listed.isOf(file):
			s.Found[i] = found
		case ofCopies:
			if ends, err := sample(ctx, file); storage.IsOutage(err) {
				return inFile(file, err)
			} else if err == nil && ends == listed.Sample {
				s.Found[i] = found
			}
		}
		return err
	})
}

// observeLocal finds a local file's observation in this user's cache, or else by a scan.
func (s *typeSearch) observeLocal(ctx context.Context, i, threads int) error {
	file, assumptions := s.Files[i], s.observer.Assumptions()
	key, own, version := entryKey{path.Base(file.Name), s.reader}, "", ""
	if file.Size >= leastRememberedBytes {
		own = storage.UserCache("types", file, s.reader+"\x00"+assumptions)
		version, _ = exactVersion(file)
	}
	if own != "" {
		if kept, _ := loadIndex(ctx, own); kept[key].typesUnder(assumptions) != nil && kept[key].Version == version {
			s.Found[i] = kept[key].Types.Found
			return nil
		}
	}
	found, err := s.observer.Observe(ctx, &s.memory, file, threads)
	switch {
	case storage.IsOutage(err):
		return err
	case errors.As(err, new(storage.Unverified)) && !errors.Is(err, storage.ErrCutShort):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Corrupt[file.Path] = true
		return nil
	}
	// A run meets the damage in its place. What came before it counts, but is not kept, since a limit may be the cause.
	if s.Found[i] = found; err != nil || own == "" {
		return nil
	}
	if now, settled := exactVersion(file); settled && now == version && os.MkdirAll(filepath.Dir(own), 0o700) == nil {
		e := &entry{entryKey: key, Size: file.Size, Version: version, Types: &storedTypes{assumptions, found}}
		_ = index{key: e}.save(ctx, own) // Without it, the file is only scanned again.
	}
	return nil
}

// exactVersion tells a local file from one that was copied over it with its size and time, as by `cp -p`.
// It is settled once any further change would give another.
func exactVersion(file storage.File) (version string, settled bool) {
	status, err := localfs.Stat(file.Path)
	changed := status.Ctim.Nano()
	return fmt.Sprint(status.Size, status.Modified(), changed, status.Ino), err == nil && time.Since(time.Unix(0, changed)).Abs() > clockTick
}

// AddTypes adds a file's observation to its counts, for WriteIndex to store.
func (c *Lookup) AddTypes(number, threads int) error {
	observer, observes := c.format.(formats.Observer)
	e := c.known[number].Load()
	if !observes || e == nil || e.Damage != nil {
		return nil
	}
	found, err := observer.Observe(c.Context, c.Memory, c.files[number], threads)
	if err == nil {
		typed := *e
		typed.Types = &storedTypes{observer.Assumptions(), found}
		c.known[number].Store(&typed)
	}
	return inFile(c.files[number], err)
}
