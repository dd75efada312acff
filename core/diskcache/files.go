package diskcache

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"headrace/core"
)

// signed ends a name with a checksum of itself and its entry, which no user's file has by chance.
func signed(folder, stem, extension string) string {
	return fmt.Sprintf("%s-%08x%s", stem, checksum([]byte(filepath.Base(folder)+"/"+stem+extension)), extension)
}

func isOwn(folder, name string) bool {
	dash := strings.LastIndexByte(name, '-')
	return dash > 0 && name == filepath.Base(name) && name == signed(folder, name[:dash], filepath.Ext(name))
}

func createOwn(folder, stem, extension string) (*os.File, error) {
	name := signed(folder, fmt.Sprintf("%s-%012x", stem, rand.Uint64()>>16), extension)
	return os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// sweep deletes this package's files in a folder, except for some.
func sweep(folder string, kept []string) {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		name := file.Name()
		if isOwn(folder, name) && !slices.Contains(kept, name) {
			_ = os.Remove(filepath.Join(folder, name))
		}
	}
}

// The lock files are empty, and mean nothing unless a living process holds them.
const (
	useLock   = "use.lock"   // Shared by all who use the entry; exclusive to remove it.
	writeLock = "write.lock" // Exclusive to change the entry.
)

// A Lock is held until Release, or until its process ends. Releasing nil does nothing.
type Lock struct{ file *os.File }

// tryLock returns nil if another holds the lock.
func tryLock(folder, name string, how int) (*Lock, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	// NFS wants a file to be open for writing only for an exclusive lock.
	path, access := filepath.Join(folder, name), os.O_RDONLY
	if how == syscall.LOCK_EX {
		access = os.O_RDWR
	}
	file, err := os.OpenFile(path, access|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err == nil {
		// Whoever held it before may have removed the entry.
		held, _ := file.Stat()
		if named, _ := os.Stat(path); os.SameFile(held, named) {
			return &Lock{file}, nil
		}
	}
	_ = file.Close()
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, &fs.PathError{Op: "flock", Path: path, Err: err}
}

// Release unlocks before it closes, since a forked child may still have the descriptor.
func (l *Lock) Release() {
	if l != nil {
		_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
		_ = l.file.Close()
	}
}

// explained words an error of the file system's.
func explained(root string, err error) error {
	if worded := (*core.Error)(nil); err == nil || errors.As(err, &worded) {
		return err
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	cure := "Use a path on another disk"
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		cure = `The disk is full, or a limit on it is reached. Free some space, pass compression="zstd", or use a ` +
			"path on another disk. The segments that are finished are kept"
	case syscall.ENOTDIR, syscall.EEXIST:
		cure = "A cache is a folder, and a file is in its way. Use another path"
	case syscall.ENOENT:
		cure = "Its folder was removed while it was being written. Run again"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS:
		cure = "Give this user the right to write there, or use another path"
	case syscall.ENOLCK, syscall.ENOSYS, syscall.EOPNOTSUPP:
		cure = "Its file system must support flock. Mount it with locks, or use a path on another disk"
	}
	return core.Errorf(core.DataError, "cache: %s cannot be used: %s. %s.", root, err, cure)
}
