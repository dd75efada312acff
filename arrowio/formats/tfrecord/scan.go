package tfrecord

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

const (
	headerSize = 12
	footerSize = 4
	blockBytes = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func maskedCRC(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, castagnoli), -15) + 0xa282ead8
}

func validHeader(header []byte) bool {
	return maskedCRC(header[:8]) == binary.LittleEndian.Uint32(header[8:])
}

// codecOf trusts a record's header before any signature, since a length can look like one.
func codecOf(file *storage.Reader) (compression.Codec, error) {
	head := make([]byte, min(headerSize, file.Size()))
	if _, err := file.ReadAt(head, 0); err != nil || len(head) == headerSize && validHeader(head) {
		return compression.Plain, err
	}
	if len(head) >= 2 && head[0]&0x8f == 8 && binary.BigEndian.Uint16(head)%31 == 0 {
		return compression.Zlib, nil
	}
	return compression.Detect(file)
}

type scanner struct {
	*dataset
	account *mem.Account
	file    *storage.Reader
	stream  *compression.Stream
	plain   bool
	rest    mem.Buffer // What was read beyond the last block's records.
	unread  int64      // What is left in the stream of a record that was refused.
	stop    int64      // No block starts from this offset on.
	ended   error      // Why the stream gives no more.
	err     error      // What follows the records cut so far.
}

func (d *dataset) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	var offset int64
	if from != nil {
		if len(from) != 1 || from[0] < 0 {
			return nil, formats.ErrCheckpoint
		}
		offset = from[0]
	}
	reader, err := storage.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	reader.Limit, reader.Memory = d.limit, a
	s := &scanner{dataset: d, account: a, file: reader, stop: math.MaxInt64}
	codec, err := codecOf(reader)
	if s.plain = codec == compression.Plain; err == nil {
		s.stream, err = compression.Open(reader, codec, offset)
	}
	if err != nil {
		reader.Close()
		return nil, err
	}
	return s, nil
}

func (s *scanner) Close() {
	s.rest.Release()
	s.stream.Close()
	s.file.Close()
}

func (s *scanner) StopAt(stop formats.Checkpoint) { s.stop = stop[0] }

func (s *scanner) Next() (formats.Block, error) {
	b, err := s.next()
	// Each record has checksums of its own, so those that came before damaged compression are sound.
	if damage := (storage.Unverified{}); errors.As(err, &damage) {
		err = damage.Err
	}
	return b, err
}

func (s *scanner) next() (formats.Block, error) {
	if s.err == nil && s.unread > 0 {
		s.err, s.unread = s.stream.Skip(s.unread), 0
	}
	if s.err != nil {
		return nil, s.err
	}
	start := s.stream.Offset() - int64(len(s.rest.Bytes))
	if start >= s.stop {
		return nil, io.EOF
	}
	b := &block{dataset: s.dataset, account: s.account, start: start}
	size := s.file.BufferBytes(blockBytes)
	b.data = s.account.Alloc(max(size, len(s.rest.Bytes)))
	b.data.Bytes = b.data.Bytes[:copy(b.data.Bytes, s.rest.Bytes)]
	s.rest.Release()
	s.rest = mem.Buffer{}

	end := 0
	for want := size; b.rows == 0 && s.err == nil; {
		// A long record's buffer grows only as its bytes arrive.
		s.fill(b, min(want, max(size, 2*len(b.data.Bytes))))
		end, want = s.cut(b)
	}
	if b.rows == 0 {
		b.Release()
		return nil, s.err
	}
	s.rest, b.data.Bytes = b.data.Slice(end, len(b.data.Bytes)), b.data.Bytes[:end]
	return b, nil
}

func (s *scanner) fill(b *block, size int) {
	if have := len(b.data.Bytes); have < size {
		var n int
		b.data = b.data.Resize(s.account, size)
		n, s.ended = s.stream.Fill(b.data.Bytes[have:])
		b.data.Bytes = b.data.Bytes[:have+n]
	}
}

// cut counts the block's whole records. It returns where they end, and where the next one would.
func (s *scanner) cut(b *block) (end, want int) {
	data := b.data.Bytes
	for {
		if want = end + headerSize; want > len(data) {
			break
		}
		length := binary.LittleEndian.Uint64(data[end:])
		if s.err = checkHeader(data[end:], b.start+int64(end)); s.err != nil {
			return end, want
		}
		if tooLarge := s.checkSize(length); tooLarge != nil {
			if b.rows == 0 {
				end = s.skipTooLarge(b, length, tooLarge)
			}
			return end, want
		}
		if want += int(length) + footerSize; want > len(data) {
			break
		}
		end = want
		b.rows++
	}
	if s.err = s.ended; s.err == io.EOF && end < len(data) {
		s.err = storage.CutShort(fmt.Sprintf("inside the record that starts at byte %d", b.start+int64(end)))
	}
	return end, want
}

func (s *scanner) checkSize(length uint64) error {
	if length > uint64(s.limit) {
		return s.limit.Exceeded("the record", length)
	}
	return s.account.CheckRecordSize("the record", int64(length))
}

// skipTooLarge makes b stand for its first record alone, and returns where that ends in its data. The
// length has passed its checksum, so the records behind it can still be found.
func (s *scanner) skipTooLarge(b *block, length uint64, tooLarge error) (end int) {
	b.rows, b.tooLarge = 1, tooLarge
	size := headerSize + int64(min(length, 1<<60)) + footerSize
	s.unread = max(size-int64(len(b.data.Bytes)), 0)
	return int(size - s.unread)
}

func checkHeader(header []byte, offset int64) error {
	switch valid := validHeader(header); {
	case !valid && offset == 0:
		return errors.New("the file is not a TFRecord file, or its first record is damaged. Check that the paths match only TFRecord files")
	case !valid:
		return fmt.Errorf("the length of the record at byte %d fails its checksum, so the rest of the file cannot be read. "+
			"Copy or download it again", offset)
	}
	return nil
}
