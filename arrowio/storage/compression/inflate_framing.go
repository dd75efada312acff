package compression

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

var errHeader = corrupt{errors.New("invalid header")}

// A framing reads the bytes before or after a deflate stream. Once a read has failed, it gives zeros.
type framing struct {
	source io.ByteReader
	sum    uint32 // The CRC of what has been read.
	err    error
	field  [9]byte
}

// next returns n bytes, which last until the next call.
func (f *framing) next(n int) []byte {
	field := f.field[:n]
	clear(field)
	for i := 0; i < n && f.err == nil; i++ {
		field[i], f.err = f.source.ReadByte()
	}
	f.sum = crc32.Update(f.sum, crc32.IEEETable, field)
	return field
}

// failUnless returns why a read has failed, if one has, and otherwise damage unless what was read is sound.
func (f *framing) failUnless(sound bool, damage error) error {
	switch {
	case f.err == io.EOF:
		return io.ErrUnexpectedEOF
	case f.err != nil || sound:
		return f.err
	}
	return damage
}

// readGzipHeader reads what RFC 1952 puts after a member's first byte.
func (f *framing) readGzipHeader(first byte) error {
	const hasSum, hasExtra, hasName, hasComment = 2, 4, 8, 16
	fixed := f.next(9)
	flags := fixed[2]
	if err := f.failUnless(first == 0x1f && string(fixed[:2]) == "\x8b\x08", errHeader); err != nil {
		return err
	}
	if flags&hasExtra != 0 {
		for range binary.LittleEndian.Uint16(f.next(2)) {
			f.next(1)
		}
	}
	for _, text := range []byte{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = f.next(1)[0] != 0
		}
	}
	sum := uint16(f.sum)
	return f.failUnless(flags&hasSum == 0 || binary.LittleEndian.Uint16(f.next(2)) == sum, errHeader)
}

// readZlibHeader reads what RFC 1950 puts after a stream's first byte. Only the empty dictionary is known.
func (f *framing) readZlibHeader(first byte) error {
	const hasDictionary, emptyDictionary = 0x20, 1
	flags := f.next(1)[0]
	sound := first&0x8f == 8 && (int(first)<<8|int(flags))%31 == 0
	return f.failUnless(sound && (flags&hasDictionary == 0 || binary.BigEndian.Uint32(f.next(4)) == emptyDictionary), errHeader)
}
