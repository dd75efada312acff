package compression

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"headrace/arrowio/mem"
)

// bzip2Bytes is what a decoder takes in Go's heap: four bytes for each of the largest block's.
const bzip2Bytes = 4 * 900_000

// A bzip2Decoder reads bzip2 streams that follow one another.
type bzip2Decoder struct {
	plain  io.Reader
	memory *mem.Account // May be nil.
}

func newBzip2Decoder(source *storedReader) bzip2Decoder {
	d := bzip2Decoder{bzip2.NewReader(bufio.NewReaderSize(source, source.file.BufferBytes(readBytes))), source.file.Memory}
	if d.memory != nil {
		d.memory.Charge(bzip2Bytes)
	}
	return d
}

func (d bzip2Decoder) Read(p []byte) (int, error) {
	n, err := d.plain.Read(p)
	switch {
	case errors.As(err, new(bzip2.StructuralError)):
		return 0, corrupt{err}
	case err != nil && err != io.EOF:
		return 0, err // The library makes up the bits that it could not read, and may decode a block from them.
	}
	return n, err
}

func (d bzip2Decoder) close() {
	if d.memory != nil {
		d.memory.Charge(-bzip2Bytes)
	}
}
