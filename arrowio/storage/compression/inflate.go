package compression

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"
	"sync"

	"headrace/arrowio/inflate"
	"headrace/arrowio/storage"
)

// readBytes is how many stored bytes a decoder reads at once.
const readBytes = 128 << 10

// An inflater reads gzip members or zlib streams that follow one another.
type inflater struct {
	codec  Codec
	stored *storedReader
	source inflate.Reader
	sum    hash.Hash32 // Of the member so far. Nil between members.
	size   uint32
}

var errChecksum = corrupt{errors.New("invalid checksum")}

func (f *inflater) charge(from, to int64) {
	if memory := f.stored.file.Memory; memory != nil {
		_ = memory.ResizeWindow(from, to) // So small a one is never refused.
	}
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

func newInflater(source *storedReader, codec Codec) *inflater {
	f := inflaters.Get().(*inflater)
	f.source.Reset(source, source.file.BufferBytes(readBytes))
	f.codec, f.stored, f.sum = codec, source, nil
	f.charge(0, f.source.Bytes())
	return f
}

func (f *inflater) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if f.sum == nil {
			err = f.nextMember()
			continue
		}
		n, err = f.source.Read(p)
		_, _ = f.sum.Write(p[:n])
		if f.size += uint32(n); err == io.EOF {
			err = f.endMember()
		}
	}
	if errors.Is(err, inflate.ErrCorrupt) {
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
	header := framing{source: &f.source, sum: crc32.ChecksumIEEE([]byte{b})}
	if f.size = 0; f.codec == Zlib {
		f.sum, err = adler32.New(), header.readZlibHeader(b)
	} else {
		f.sum, err = crc32.NewIEEE(), header.readGzipHeader(b)
	}
	f.source.Begin()
	return err
}

func (f *inflater) endMember() error {
	trailer, sum, sound := framing{source: &f.source}, f.sum.Sum32(), false
	if f.sum = nil; f.codec == Zlib {
		sound = binary.BigEndian.Uint32(trailer.next(4)) == sum
	} else {
		sound = binary.LittleEndian.Uint64(trailer.next(8)) == uint64(f.size)<<32|uint64(sum)
	}
	return trailer.failUnless(sound, errChecksum)
}

// The blocks that tar and dd write: 10 KiB, or a power of two.
const tarRecordBytes, maxPaddingBytes = 10 << 10, 1 << 20

// isPadding reports whether the zeros that have just been read only fill up a block.
func (f *inflater) isPadding(zeros int64, more bool) bool {
	size := f.stored.file.Size()
	return zeros < tarRecordBytes || !more && zeros < min(size&-size, maxPaddingBytes)
}

func (f *inflater) close() {
	f.charge(f.source.Bytes(), 0)
	f.stored = nil
	f.source.Close()
	inflaters.Put(f)
}
