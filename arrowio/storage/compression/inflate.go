package compression

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"headrace/arrowio/storage"
)

// readBytes is how many stored bytes a decoder reads at once.
const readBytes = 128 << 10

// An inflater reads gzip members or zlib streams that follow one another.
type inflater struct {
	codec  Codec
	stored *storedReader
	source *bufio.Reader
	gzip   gzip.Reader
	member io.Reader // Nil between members.
}

// inflaterBytes is about what the window and the tables of one take, in Go's heap.
const inflaterBytes = 64 << 10

func (f *inflater) charge(from, to int64) {
	if memory := f.stored.file.Memory; memory != nil {
		_ = memory.ResizeWindow(from, to) // So small a one is never refused.
	}
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

func newInflater(source *storedReader, codec Codec) *inflater {
	f := inflaters.Get().(*inflater)
	if size := source.file.BufferBytes(readBytes); f.source == nil || f.source.Size() != size {
		f.source = bufio.NewReaderSize(nil, size)
	}
	f.source.Reset(source)
	f.codec, f.stored, f.member = codec, source, nil
	f.charge(0, inflaterBytes)
	return f
}

func (f *inflater) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if f.member == nil {
			err = f.nextMember()
		} else if n, err = f.member.Read(p); err == io.EOF {
			f.member, err = nil, nil
		}
	}
	if err == nil {
		return n, nil
	}
	switch err {
	case gzip.ErrChecksum, gzip.ErrHeader, zlib.ErrChecksum, zlib.ErrHeader, zlib.ErrDictionary:
		return n, corrupt{err}
	}
	if errors.As(err, new(flate.CorruptInputError)) {
		return n, corrupt{err}
	}
	return n, err
}

func (f *inflater) nextMember() error {
	// Tools that write whole blocks pad the file with zeros, which gzip itself accepts.
	b, err := f.source.ReadByte()
	zeros := int64(0)
	for ; err == nil && b == 0 && zeros < maxPaddingBytes; zeros++ {
		b, err = f.source.ReadByte()
	}
	if (err == nil || err == io.EOF) && !f.isPadding(zeros, err == nil) {
		return storage.Zeros(fmt.Sprintf("after its last whole %s member", f.codec))
	} else if err != nil {
		return err
	}
	_ = f.source.UnreadByte()
	if f.codec == Zlib {
		f.member, err = zlib.NewReader(f.source)
	} else {
		f.member, err = &f.gzip, f.gzip.Reset(f.source)
		f.gzip.Multistream(false)
	}
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// The blocks that tar and dd write: 10 KiB, or a power of two.
const tarRecordBytes, maxPaddingBytes = 10 << 10, 1 << 20

// isPadding reports whether the zeros that have just been read only fill up a block.
func (f *inflater) isPadding(zeros int64, more bool) bool {
	size := f.stored.file.Size()
	return zeros < tarRecordBytes || !more && zeros < min(size&-size, maxPaddingBytes)
}

func (f *inflater) close() {
	f.charge(inflaterBytes, 0)
	f.stored = nil
	f.source.Reset(nil)
	inflaters.Put(f)
}
