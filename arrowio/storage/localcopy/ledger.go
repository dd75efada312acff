package localcopy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Entries are spread over this many subfolders, each of which is counted alone.
const shards = 256

// A ledger says how much room a copy takes. Whoever has one holds the lock on its file, which is these fields in
// little-endian order, and then a CRC-32C of them.
type ledger struct {
	folder *Folder
	file   *os.File

	next  int64         // The shard to count next.
	bytes [shards]int64 // Or uncounted.
}

const uncounted, ledgerBytes = -1, 8 + shards*8 + sumBytes

// lockWait is how long another process may hold the lock before it is taken to be stopped.
const lockWait = 5 * time.Second

// Nothing is synced, so after a power cut the ledger may be older than the entries. Its checksum therefore holds only
// until the machine starts again.
var bootSeed = sync.OnceValue(func() uint32 {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return crc32.Checksum(id, castagnoli)
})

func (f *Folder) shardPath(shard int) string {
	return filepath.Join(f.path, fmt.Sprintf("%02x", shard))
}

func (f *Folder) lockLedger(ctx context.Context) (*ledger, error) {
	if err := f.prepare(); err != nil {
		return nil, err
	} else if err := checkFileSize(ledgerBytes); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(f.path, "ledger"), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	} else if err := lock(ctx, file); err != nil {
		_ = file.Close()
		return nil, err
	}
	l := &ledger{folder: f, file: file}
	l.load()
	return l, nil
}

func lock(ctx context.Context, file *os.File) error {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		} else if time.Since(start) > lockWait {
			return fmt.Errorf("another process has held its lock for %s", lockWait)
		}
	}
	return ctx.Err()
}

func (l *ledger) unlock() {
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) // Closing would not do, if the process has forked meanwhile.
	_ = l.file.Close()
}

// load takes a ledger that is new or damaged to know nothing.
func (l *ledger) load() {
	text := make([]byte, ledgerBytes)
	_, err := l.file.ReadAt(text, 0)
	fields, sum := text[:ledgerBytes-sumBytes], text[ledgerBytes-sumBytes:]
	valid := err == nil && binary.LittleEndian.Uint32(sum) == crc32.Update(bootSeed(), castagnoli, fields)
	l.next = int64(binary.LittleEndian.Uint64(fields) % shards)
	for i := range l.bytes {
		if l.bytes[i] = uncounted; valid {
			l.bytes[i] = int64(binary.LittleEndian.Uint64(fields[8+8*i:]))
		}
	}
}

func (l *ledger) save() error {
	text := binary.LittleEndian.AppendUint64(make([]byte, 0, ledgerBytes), uint64(l.next))
	for _, bytes := range l.bytes {
		text = binary.LittleEndian.AppendUint64(text, uint64(bytes))
	}
	_, err := l.folder.writeAt(l.file, binary.LittleEndian.AppendUint32(text, crc32.Update(bootSeed(), castagnoli, text)), 0)
	return err
}

// complete reports whether every shard has been counted, without which used means nothing.
func (l *ledger) complete() bool { return !slices.Contains(l.bytes[:], uncounted) }

func (l *ledger) used() int64 {
	total := int64(4 * BlockBytes) // The ledger itself, and the list of the shards.
	for _, bytes := range l.bytes {
		total += bytes
	}
	return total
}

func (l *ledger) add(shard int, bytes int64) error {
	if l.bytes[shard] == uncounted {
		return nil
	}
	l.bytes[shard] = max(l.bytes[shard]+bytes, 0)
	return l.save()
}

// recount measures the next shards on the disk. It stops after some thousands of files, since a read is waiting.
func (l *ledger) recount() error {
	for i, files := 0, 0; i < shards && files < 4096; i++ {
		path, total := l.folder.shardPath(int(l.next)), int64(0)
		entries, err := os.ReadDir(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if info, err := os.Lstat(path); err == nil {
			total = diskBytes(info)
		}
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				total += diskBytes(info)
			}
		}
		l.bytes[l.next], l.next, files = total, (l.next+1)%shards, files+len(entries)
	}
	return l.save()
}
