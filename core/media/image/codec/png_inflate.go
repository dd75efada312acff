package codec

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
)

type inflater struct {
	input  bytes.Reader
	stream io.ReadCloser
}

// inflate fills out[:n] from a zlib stream, and reports whether it could. The chunks' checksums have covered
// the stream, so its own is not read.
func (z *inflater) inflate(out []byte, n int, zlib []byte) bool {
	if len(zlib) < 2 || zlib[0]&15 != 8 || zlib[1]&32 != 0 {
		return false
	}
	z.input.Reset(zlib[2:])
	defer z.input.Reset(nil)
	if z.stream == nil {
		z.stream = flate.NewReader(&z.input)
	} else if z.stream.(flate.Resetter).Reset(&z.input, nil) != nil {
		return false
	}
	_, err := io.ReadFull(z.stream, out[:n])
	return err == nil
}
