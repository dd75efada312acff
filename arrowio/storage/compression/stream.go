// Package compression reads a file as a stream of plain bytes, whether it is stored plain or as gzip,
// zlib, zstd, xz or bzip2. It also compresses and decompresses single buffers with zstd.
//
// A stream ends cleanly only after a whole member or frame. Damage comes as a storage.Unverified, since a
// decoder may have invented data before it noticed.
package compression

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Codec is the compression of a whole file.
type Codec uint8

// The codecs. Zlib's signature is too weak for Detect to go by, so only a format that
// expects it asks for it.
const (
	Plain Codec = iota
	Gzip
	Zstd
	Zlib
	XZ
	Bzip2
)

func (c Codec) String() string { return [...]string{"plain", "gzip", "zstd", "zlib", "xz", "bzip2"}[c] }

// Detect recognises a file's compression by its content. One that cannot be read is an error.
func Detect(r *storage.Reader) (Codec, error) {
	head := make([]byte, min(10, r.Size()))
	if _, err := r.ReadAt(head, 0); err != nil {
		return Plain, err
	}
	has := func(at int, signature string) bool {
		return at <= len(head) && strings.HasPrefix(string(head[at:]), signature)
	}
	switch {
	case has(0, "\x1f\x8b\x08"):
		return Gzip, nil
	case has(0, "\x28\xb5\x2f\xfd"), has(1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50: // The second is a skippable frame.
		return Zstd, nil
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38\x50\x90")):
		return Bzip2, nil
	case has(0, "\xfd7zXZ\x00"):
		return XZ, nil
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"):
		return Plain, errors.New("the file is compressed with zip, and only gzip, zstd, xz and bzip2 can be read. " +
			"Unpack it with `unzip`, and compress it with zstd if you need to")
	}
	return Plain, nil
}

type decoder interface {
	io.Reader
	close()
}

// A Stream reads a file's decompressed bytes in order. It gives io.EOF only after the last whole
// member, frame or stream, and it repeats its first error.
type Stream struct {
	file    *storage.Reader
	codec   Codec
	decoder decoder
	offset  int64
	err     error
}

// Open starts reading at an offset in the decompressed bytes. In a compressed file, that costs
// decompressing all that comes before.
func Open(r *storage.Reader, codec Codec, offset int64) (*Stream, error) {
	s := &Stream{file: r, codec: codec}
	switch source := (&storedReader{file: r}); codec {
	case Plain:
		s.decoder = source
	case Gzip, Zlib:
		s.decoder = newInflater(source, codec)
	case Zstd:
		s.decoder = newZstdDecoder(source, r.Memory, r.Limit.WindowLog())
	case XZ:
		s.decoder = newXZDecoder(source)
	case Bzip2:
		s.decoder = newBzip2Decoder(source)
	}
	if err := s.Skip(offset); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Offset returns the place of the next byte among the decompressed bytes.
func (s *Stream) Offset() int64 { return s.offset }

func (s *Stream) Read(p []byte) (n int, err error) {
	if s.err == nil {
		s.err = s.file.Err()
	}
	if s.err != nil || len(p) == 0 {
		return 0, s.err
	}
	n, err = s.decoder.Read(p)
	s.offset += int64(n)
	var damage corrupt
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = storage.Unverified{Err: storage.CutShort(fmt.Sprintf("inside its %s data", s.codec))}
	case errors.As(err, &damage):
		err = storage.Unverified{Err: fmt.Errorf("the file's %s data is damaged (%w). Copy or download it again", s.codec, damage.error)}
	}
	s.err = err
	return n, err
}

// RootCause returns the real cause of a format's complaint that ends the file. If compressed data goes on
// to fail its checksum, that is the cause.
func (s *Stream) RootCause(formatErr error) error {
	if s.codec == Plain || formatErr == nil || formatErr == io.EOF || errors.As(formatErr, new(mem.OverLimit)) {
		return formatErr
	}
	_, err := io.Copy(io.Discard, s)
	return cmp.Or(err, formatErr)
}

// corrupt marks a decoder's complaint about the data, as against a failure to read it.
type corrupt struct{ error }

// Fill reads until p is full. It returns less only with an error, which is io.EOF at a clean end.
func (s *Stream) Fill(p []byte) (done int, err error) {
	for done < len(p) && err == nil {
		var n int
		n, err = s.Read(p[done:])
		done += n
	}
	if done == len(p) {
		return done, nil
	}
	return done, err
}

// Skip passes over n bytes. If there are fewer, that is an ErrCutShort.
func (s *Stream) Skip(n int64) (err error) {
	target := s.offset + n
	switch plain, ok := s.decoder.(*storedReader); {
	case n < 0 || target < 0:
		return fmt.Errorf("a stream cannot move by %d bytes", n)
	case ok && target > s.file.Size():
		err = io.EOF
	case ok:
		plain.offset, s.offset = target, target
	default:
		_, err = io.CopyN(io.Discard, s, n)
	}
	if err == io.EOF {
		return storage.CutShort(fmt.Sprintf("before byte %d", target))
	}
	return err
}

// Close frees the decoder for another stream, and leaves the Reader open.
func (s *Stream) Close() {
	if s.decoder != nil {
		s.decoder.close()
		s.decoder, s.err = nil, errors.New("the stream is closed")
	}
}

// A storedReader reads the stored bytes in order.
type storedReader struct {
	file   *storage.Reader
	offset int64
}

func (s *storedReader) Read(p []byte) (int, error) {
	left := s.file.Size() - s.offset
	if left <= 0 {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), left)], s.offset)
	s.offset += int64(n)
	return n, err
}

func (s *storedReader) close() {}
