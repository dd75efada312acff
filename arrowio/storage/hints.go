package storage

import "headrace/arrowio/storage/readahead"

// A format may say which reads are to come. No hint changes what a read returns, and a local file ignores them all.

// Remote reports whether each read that was not expected waits for a network.
func (r *Reader) Remote() bool { return r.remote != nil }

// ReadAlone is ReadAt for a range whose neighbours will not be read.
func (r *Reader) ReadAlone(p []byte, offset int64) error {
	if r.remote != nil {
		if done, err := r.remote.ReadAlone(p, offset); done {
			return err
		}
	}
	_, err := r.ReadAt(p, offset)
	return err
}

// Hold says that bytes from an offset on may be read after a stream has passed them, until release
// is called.
func (r *Reader) Hold(offset int64) (release func()) {
	if r.remote == nil {
		return func() {}
	}
	return r.remote.Hold(offset)
}

// Room returns how many bytes of ranges may be expected ahead of need now.
func (r *Reader) Room() int64 {
	if r.remote == nil {
		return 0
	}
	return r.remote.Room()
}

// Expect starts to fetch ranges that are about to be read.
func (r *Reader) Expect(ranges ...readahead.Range) *readahead.Expectation {
	if r.remote == nil {
		return nil
	}
	return r.remote.Expect(ranges...)
}
