// Package localfs opens and describes local files with bare system calls.
//
// Only system calls read a file's bytes, so one that shrinks gives an error and not SIGBUS. A call
// that a signal interrupts is repeated. At most a quarter of the process's descriptors are kept open
// between reads, so any number of files can be open at once.
package localfs

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"strings"
	"syscall"
)

// A descriptor is a local file. An os.File would spend several more system calls on each open,
// which shows in a folder of small images.
type descriptor int

// maxRead keeps one read within what every system accepts.
const maxRead = 1 << 30

// Open opens a regular file, and returns its status at that moment.
func Open(path string) (File, Status, error) {
	d, s, err := openDescriptor(path)
	if err != nil {
		return nil, s, err
	}
	return keepOpen(d, path, s), s, nil
}

func openDescriptor(path string) (_ descriptor, s Status, _ error) {
	var fd int
	err := retryOnEINTR(func() (err error) {
		// Without O_NONBLOCK, a pipe that has taken the file's place would block the open for ever.
		fd, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return -1, s, fmt.Errorf("the file cannot be opened: %w", WithAdvice(err))
	}
	if err = retryOnEINTR(func() error { return syscall.Fstat(fd, &s.Stat_t) }); err == nil && !s.IsRegular() {
		err = ErrIrregular
	}
	if err != nil {
		descriptor(fd).Close()
		return -1, s, fmt.Errorf("the file cannot be opened: %w", err)
	}
	return descriptor(fd), s, nil
}

func (d descriptor) ReadAt(p []byte, offset int64) (done int, _ error) {
	for done < len(p) {
		n, err := syscall.Pread(int(d), p[done:min(len(p), done+maxRead)], offset+int64(done))
		switch {
		case err == syscall.EINTR:
		case err != nil:
			return done, fmt.Errorf("the file cannot be read at byte %d: %w", offset+int64(done), WithAdvice(err))
		case n == 0:
			return done, nil
		default:
			done += n
		}
	}
	return done, nil
}

func (d descriptor) Close() { _ = syscall.Close(int(d)) }

// retryOnEINTR repeats a call that one of the host's signal handlers broke off.
func retryOnEINTR(call func() error) error {
	for {
		if err := call(); err != syscall.EINTR {
			return err
		}
	}
}

// ErrIrregular refuses a pipe, a device or a socket.
var ErrIrregular = errors.New("it is not a regular file. Save the data of a pipe or device to a file first")

// WithAdvice adds the usual cure to an error of the system, and leaves out its path.
func WithAdvice(err error) error {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err
	}
	switch errno {
	case syscall.ENOENT:
		return fmt.Errorf("%w. It was removed, or is a link to nothing", errno)
	case syscall.EACCES:
		return fmt.Errorf("%w. Give this user the right to read it", errno)
	case syscall.EMFILE:
		return fmt.Errorf("%w. Lower cycle_length, or raise the limit with `ulimit -n`", errno)
	case syscall.EIO, syscall.ESTALE, syscall.ENOTCONN:
		return fmt.Errorf("%w. Check the disk or the mount, and resume", errno)
	}
	return errno
}

// A Status describes what a path leads to, after any links.
type Status struct{ syscall.Stat_t }

// Stat returns the status of a path. Its error is a bare syscall.Errno.
func Stat(path string) (s Status, err error) {
	err = retryOnEINTR(func() error { return syscall.Stat(path, &s.Stat_t) })
	return s, err
}

// IsRegular reports whether it is an ordinary file.
func (s *Status) IsRegular() bool { return s.Mode&syscall.S_IFMT == syscall.S_IFREG }

// Modified returns the time of the last write, in nanoseconds.
func (s *Status) Modified() int64 { return s.Mtim.Nano() }

// IsFolder reports whether it is a folder.
func (s *Status) IsFolder() bool { return s.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// IsAbsent reports whether a stat error means that nothing has the path.
func IsAbsent(err error) bool {
	return err == syscall.ENOENT || err == syscall.ENOTDIR || err == syscall.ENAMETOOLONG
}

// Exists reports whether anything has the path.
func Exists(path string) bool {
	_, err := Stat(path)
	return err == nil
}

var fileScheme = regexp.MustCompile(`^(?i:file)://`)

// Resolve resolves file:// and ~.
func Resolve(location string) (string, error) {
	if location == "" {
		return "", errors.New("a path is empty. Give a file, a folder or a pattern")
	}
	if scheme := fileScheme.FindString(location); scheme != "" {
		path := location[len(scheme):]
		if strings.HasPrefix(path, "localhost/") {
			path = path[len("localhost"):]
		}
		if decoded, err := url.PathUnescape(path); err == nil && !Exists(path) {
			return decoded, nil
		}
		return path, nil
	}
	first, _, _ := strings.Cut(location, "/")
	if first == "~" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%s: %w. Give the full path", location, err)
		}
		return home + location[1:], nil
	}
	if name, ok := strings.CutPrefix(first, "~"); ok && !Exists(first) {
		if owner, err := user.Lookup(name); err == nil {
			return owner.HomeDir + location[len(first):], nil
		}
	}
	return location, nil
}

// A File is open for reading, and is safe for concurrent use.
type File interface {
	// ReadAt fills p, and returns less without an error only at the file's end.
	ReadAt(p []byte, offset int64) (int, error)
	Close()
}
