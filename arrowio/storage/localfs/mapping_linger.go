package localfs

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Putting a file's pages into a mapping costs half as much as copying them. So all who read a file share one mapping,
// which lingers for a while after the last of them, for the next epoch. It always shows the file as it is now.

// linger is a variable so that tests can shorten it.
var linger = 2 * time.Second

// Elsewhere, as on NFS, a folder cannot be removed while a file in it is mapped.
var lingersOn = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}

type mappingKey struct {
	path          string
	device, inode uint64
	size          int64
}

// sharing is guarded by the mutex of shared. Its key is zero if the mapping has one user and does not linger.
type sharing struct {
	key           mappingKey
	opens, closes int
}

var shared = struct {
	sync.Mutex
	mappings map[mappingKey]*Mapping
}{mappings: map[mappingKey]*Mapping{}}

func share(d descriptor, path string, size int64) *Mapping {
	var file unix.Stat_t
	var system unix.Statfs_t
	if unix.Fstat(int(d), &file) != nil || unix.Fstatfs(int(d), &system) != nil || !slices.Contains(lingersOn, uint32(system.Type)) {
		return newMapping(d, path, size)
	}
	key := mappingKey{path, file.Dev, file.Ino, size}
	shared.Lock()
	defer shared.Unlock()
	m := shared.mappings[key]
	if m == nil {
		if m = newMapping(d, path, size); m == nil {
			return nil
		}
		m.key, shared.mappings[key] = key, m
	}
	m.opens++
	return m
}

func (m *Mapping) onLocalDisk() bool { return m.key != mappingKey{} }

// Close is called once for each Map, after the caller's last Copy.
func (m *Mapping) Close() {
	if !m.onLocalDisk() {
		m.unmap()
		return
	}
	shared.Lock()
	defer shared.Unlock()
	if m.closes++; m.closes == m.opens {
		opens := m.opens
		time.AfterFunc(linger, func() { m.expire(opens) })
	}
}

// expire unmaps m, unless it has been opened again.
func (m *Mapping) expire(opens int) {
	shared.Lock()
	idle := m.opens == opens
	if idle {
		delete(shared.mappings, m.key)
	}
	shared.Unlock()
	if idle {
		m.unmap()
	}
}
