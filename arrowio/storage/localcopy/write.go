package localcopy

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A pause keeps every read from trying again what has just failed.
type pause struct{ until atomic.Pointer[time.Time] }

func (p *pause) begin(length time.Duration) { p.until.Store(new(time.Now().Add(length))) }
func (p *pause) end()                       { p.until.Store(nil) }

func (p *pause) lasts() bool {
	until := p.until.Load()
	return until != nil && time.Now().Before(*until)
}

// downloaded keeps what fits of some whole blocks. That they have come shows that the entry's version is the store's, so
// only now may another be removed. A spoilt entry is put right even if the copy is full.
func (e *Entry) downloaded(ctx context.Context, p []byte, offset int64, spoilt bool) {
	f := e.folder
	if f.downloaded.Add(int64(len(p))); !e.versioned {
		f.unversioned.Add(int64(len(p)))
	}
	pointless := func() bool {
		return ctx.Err() != nil || f.noLedger.lasts() || !spoilt && (!e.versioned || f.noRoom.lasts())
	}
	if pointless() {
		return
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	if pointless() {
		return
	}
	l, err := f.lockLedger(ctx)
	if err != nil {
		if ctx.Err() == nil {
			f.noLedger.begin(time.Minute)
			f.report(err)
		}
		return
	}
	defer l.unlock()
	if err := e.write(l, p, offset); err != nil {
		f.noRoom.begin(time.Second)
		f.report(err)
	}
}

func (e *Entry) write(l *ledger, p []byte, offset int64) error {
	f := e.folder
	file, err := e.openCurrent(l)
	if err != nil || !e.versioned {
		return err
	}
	defer func() { _ = file.Close() }() // It may be nil.
	if !l.complete() {
		if err := l.recount(); err != nil || !l.complete() {
			return err
		}
	}
	n, cost := e.fit(file, len(p), offset, f.limit-l.used())
	if n < len(p) {
		// The ledger says too much after a kill, or if someone has removed entries.
		if err := l.recount(); err != nil {
			return err
		} else if n, cost = e.fit(file, len(p), offset, f.limit-l.used()); n < len(p) {
			f.full.Store(true)
			f.noRoom.begin(time.Second)
		}
	}
	if n == 0 {
		return nil
	} else if err := checkDisk(f.path, cost, e.dataAt(offset)+int64(n)); err != nil {
		return err
	} else if err := l.add(e.shard, cost); err != nil {
		return err
	}
	before := sizeOnDisk(file)
	if file == nil {
		if file, err = e.create(); err != nil {
			return err
		}
	}
	if err := e.store(file, p[:n], offset); err != nil {
		return err
	}
	f.kept.Add(int64(n))
	if excess := sizeOnDisk(file) - before - cost; excess > 0 { // The file system's blocks are larger than ours.
		return l.add(e.shard, excess)
	}
	return nil
}

// openCurrent returns the entry's file, or nil if it has none. One of another version is removed.
func (e *Entry) openCurrent(l *ledger) (*os.File, error) {
	file, current, err := e.open(os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || current {
		return file, err
	}
	freed := sizeOnDisk(file)
	_ = file.Close()
	if err := os.Remove(e.path); err != nil {
		return nil, err
	}
	e.folder.noRoom.end()
	return nil, l.add(e.shard, -freed)
}

func (e *Entry) create() (*os.File, error) {
	if err := os.Mkdir(filepath.Dir(e.path), 0o700); err != nil && !os.IsExist(err) {
		return nil, err
	}
	file, err := os.OpenFile(e.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = e.folder.writeAt(file, e.header[:], 0)
	}
	return file, err
}

// The file system takes some room of its own to say where a block is, and may have to enlarge a folder for a new name.
const blockCost, entryCost = BlockBytes + 16, 2 * blockCost

// fit returns how many of size bytes from an offset can be added to a file, which may be nil, and the room that they take.
func (e *Entry) fit(file *os.File, size int, offset, room int64) (n int, cost int64) {
	sums, data, next := holes{file: file}, holes{file: file}, int64(0)
	if file == nil {
		next = entryCost
	}
	for n < size {
		at := offset + int64(n)
		if sum := sumAt(at); (n == 0 || sum%BlockBytes == 0) && (file != nil || sum >= BlockBytes) && sums.has(sum) {
			next += blockCost // The checksums come to a new block, which is not the header's.
		}
		if data.has(e.dataAt(at)) {
			next += blockCost
		}
		if next > room {
			break
		}
		n, cost = min(n+BlockBytes, size), next
	}
	return n, cost
}

// holes finds the parts of a file that take no room. The checksums cannot tell, after a write that was cut short.
type holes struct {
	file *os.File // nil is all one hole.
	end  int64    // Of the hole that was last found.
}

// has is called with rising offsets.
func (h *holes) has(offset int64) bool {
	if offset >= h.end {
		var err error
		if h.end, err = h.file.Seek(offset, unix.SEEK_DATA); err != nil {
			h.end = math.MaxInt64
		}
	}
	return offset < h.end
}

// sizeOnDisk gives 0 for a nil file.
func sizeOnDisk(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return diskBytes(info)
}

// checkDisk refuses to take the last of a disk, which the job needs for its checkpoints. It also refuses to go beyond the
// limit on a file's size, since the signal for that ends a C program.
func checkDisk(path string, cost, fileSize int64) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(path, &disk) == nil && disk.Blocks > 0 {
		if unit := int64(disk.Bsize); int64(disk.Bavail)*unit-cost < min(int64(disk.Blocks)*unit/20, 4<<30) { //nolint:unconvert // Its type differs by system.
			return errors.New("the disk is nearly full")
		}
	}
	return checkFileSize(fileSize)
}

func checkFileSize(size int64) error {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) == nil && uint64(size) > limit.Cur {
		return errors.New("a file would pass the size that ulimit -f allows")
	}
	return nil
}
