package store

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// compressedChunk is how many stored bytes a decoder reads at once.
const compressedChunk = 128 << 10

// An inflater reads gzip members or zlib streams that follow one another.
type inflater struct {
	codec  Codec
	source *bufio.Reader
	gzip   gzip.Reader
	member io.Reader // Nil between members.
}

var inflaters = sync.Pool{New: func() any { return &inflater{source: bufio.NewReaderSize(nil, compressedChunk)} }}

func newInflater(source io.Reader, codec Codec) *inflater {
	f := inflaters.Get().(*inflater)
	f.source.Reset(source)
	f.codec, f.member = codec, nil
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

func (f *inflater) nextMember() (err error) {
	// Tools that write whole blocks pad the file with zeros, which gzip itself accepts.
	for b := byte(0); b == 0; {
		if b, err = f.source.ReadByte(); err != nil {
			return err
		}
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

func (f *inflater) close() {
	f.source.Reset(nil)
	inflaters.Put(f)
}
