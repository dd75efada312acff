package fileset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	lockName = ".headrace-write.lock"
	// closingTime lets a run that has just been cancelled let go of the folder.
	closingTime = time.Second
)

// A lockFile is empty, and means nothing unless a living process locks some of it. Byte 0 stands for the whole
// folder, and each later byte for a rank.
type lockFile struct{ *os.File }

// lockRank makes the caller the only writer of a rank's files.
func lockRank(ctx context.Context, folder string, rank int64) (*lockFile, error) {
	file, err := os.OpenFile(filepath.Join(folder, lockName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	l := &lockFile{file}
	brief, cancel := context.WithTimeoutCause(ctx, closingTime, occupiedf(
		"another run is writing to %s. For ranks to write a share each, add split_by_rank(even=False); other jobs need folders of their own", folder))
	defer cancel()
	if err := l.await(brief, 1+rank); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// alone calls f while no other writer looks at the folder or changes the manifest.
func (l *lockFile) alone(ctx context.Context, f func() error) error {
	if err := l.await(ctx, 0); err != nil {
		return err
	}
	defer func() { _ = l.set(unix.F_UNLCK, 0, 1) }()
	return f()
}

func (l *lockFile) await(ctx context.Context, place int64) error {
	for {
		if err := l.set(unix.F_WRLCK, place, 1); err == nil {
			return nil
		} else if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			return &fs.PathError{Op: "lock", Path: l.Name(), Err: err}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// set uses locks of the open file and not of the process, so that they also part two runs in one process.
func (l *lockFile) set(kind int16, start, length int64) error {
	return unix.FcntlFlock(l.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: start, Len: length})
}

// close unlocks first, since a forked child may still have the descriptor.
func (l *lockFile) close() {
	_ = l.set(unix.F_UNLCK, 0, 0)
	_ = l.Close()
}
