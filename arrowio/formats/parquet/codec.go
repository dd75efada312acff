package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"headrace/arrowio/storage/compression"
)

// A codec decompresses src into dst without growing it, and returns how much it wrote. Neither is empty.
type codec func(dst, src []byte) (int, error)

var codecs = map[meta.CompressionCodec]codec{
	meta.Snappy: decompressSnappy,
	meta.Gzip:   decompressGzip,
	meta.Brotli: decompressBrotli,
	meta.Lz4:    decompressHadoopLZ4,
	meta.Zstd:   compression.DecompressZstd,
	meta.Lz4Raw: decompressLZ4,
}

func checkCodec(c meta.CompressionCodec) error {
	if c == meta.Uncompressed || codecs[c] != nil {
		return nil
	}
	name := fmt.Sprintf("codec number %d", c)
	if c == meta.LZO {
		name = "LZO"
	}
	return fmt.Errorf("it is compressed with %s, which cannot be read. Write it again with zstd or snappy", name)
}

var errWrongSize = errors.New("its size is not the one in its header")

// decompress fills dst exactly.
func decompress(c meta.CompressionCodec, dst, src []byte) error {
	n, err := 0, error(nil)
	if len(dst) > 0 && len(src) > 0 {
		n, err = codecs[c](dst[:len(dst):len(dst)], src)
	}
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

func decompressSnappy(dst, src []byte) (int, error) {
	if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
		return 0, errWrongSize
	}
	out, err := s2.Decode(dst, src)
	return len(out), err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decompressGzip(dst, src []byte) (int, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return 0, err
	}
	return readToEnd(dst, r)
}

var brotliReaders = sync.Pool{New: func() any { return new(brotli.Reader) }}

func decompressBrotli(dst, src []byte) (int, error) {
	r := brotliReaders.Get().(*brotli.Reader)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return 0, err
	}
	n, err := readToEnd(dst, r)
	if err == nil {
		brotliReaders.Put(r) // After a failure it may still point into src, which is about to be freed.
	}
	return n, err
}

// readToEnd reads on once dst is full, since a stream's checksum comes last.
func readToEnd(dst []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	if _, err = io.ReadFull(r, make([]byte, 1)); err == nil {
		return n, errWrongSize
	} else if err != io.EOF {
		return n, err
	}
	return n, nil
}

func decompressLZ4(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

// decompressHadoopLZ4 reads Hadoop's framing: the size of a block, and then its pieces, each after its
// stored size. Early Arrow wrote a bare block under the same codec number.
func decompressHadoopLZ4(dst, src []byte) (int, error) {
	rest, done, blockEnd := src, 0, 0
	for len(rest) >= 4 {
		size := int(binary.BigEndian.Uint32(rest))
		if rest = rest[4:]; done == blockEnd {
			if blockEnd += size; blockEnd > len(dst) {
				break
			}
			continue
		}
		if size > len(rest) {
			break
		}
		n, err := decompressLZ4(dst[done:blockEnd:blockEnd], rest[:size])
		if err != nil {
			break
		}
		rest, done = rest[size:], done+n
	}
	if len(rest) == 0 && done == len(dst) {
		return done, nil
	}
	return decompressLZ4(dst, src)
}
