// Package inflate decodes deflate streams, without the framing and the checksums of gzip and zlib.
//
// A Reader takes a stream a part at a time, and is fastest on text. A Prefix takes one that is all in memory, and is
// fastest on pixels.
package inflate

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#include "inflate.h"
*/
import "C"

import (
	"errors"
	"io"
	"unsafe"
)

func start(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }

// A Prefix decodes the starts of streams. The zero value is ready.
type Prefix struct{ tables C.inflate_prefix_tables }

// Fill fills out from a stream, and reports whether it could. 64 spare bytes must follow each, and zeros the stream.
func (p *Prefix) Fill(out, stream []byte, avx2 bool) bool {
	return bool(C.inflate_prefix(&p.tables, start(stream), C.size_t(len(stream)), start(out), C.size_t(len(out)), C.bool(avx2)))
}

// ErrCorrupt is the error for bits that are no deflate stream.
var ErrCorrupt = errors.New("invalid deflate data")

// method is a variable so that tests can compare each with the plain one, which is the least.
var method = C.inflate_best_method()

const (
	window = C.INFLATE_WINDOW
	// leastInput holds the header of any block.
	leastInput = 1 << 10
	// leastOutput keeps moving the window cheap beside decoding.
	leastOutput = window / 2
)

// A Reader reads a source that has deflate streams among other bytes. Read gives all that can be decoded before it fails.
type Reader struct {
	source io.Reader
	ended  error // Why the source has no more.

	in     []byte // Has slack beyond its capacity.
	out    []byte // The window, and then room for new bytes, with slack beyond.
	given  int    // How much of out Read has returned.
	status C.inflate_status
	state  *C.inflate_stream
}

// Reset starts on a source, with buffers of about a size.
func (r *Reader) Reset(source io.Reader, size int) {
	if size = max(size, leastInput); cap(r.in) != size {
		r.in = make([]byte, size+C.INFLATE_INPUT_SLACK)[:0:size]
		room := window + max(size, leastOutput)
		r.out, r.state = make([]byte, room, room+C.INFLATE_OUTPUT_SLACK), new(C.inflate_stream)
	}
	r.source, r.ended, r.in, r.state.bit = source, nil, r.in[:0], 0
}

// Close lets go of the source, and keeps the buffers for a Reset.
func (r *Reader) Close() { r.source, r.ended = nil, nil }

// Bytes returns the memory that the reader holds.
func (r *Reader) Bytes() int64 { return int64(cap(r.in) + cap(r.out) + C.sizeof_inflate_stream) }

// readMore drops the input that has been used, and adds at least a byte.
func (r *Reader) readMore() error {
	r.in = r.in[:copy(r.in, r.in[r.state.bit/8:])]
	r.state.bit %= 8
	for r.ended == nil {
		var n int
		if n, r.ended = r.source.Read(r.in[len(r.in):cap(r.in)]); n > 0 {
			r.in = r.in[:len(r.in)+n]
			return nil
		}
	}
	return r.ended
}

// ReadByte returns the next whole byte of the source. It is for use between streams.
func (r *Reader) ReadByte() (byte, error) {
	if r.state.bit = (r.state.bit + 7) &^ 7; int(r.state.bit/8) == len(r.in) {
		if err := r.readMore(); err != nil {
			return 0, err
		}
	}
	r.state.bit += 8
	return r.in[r.state.bit/8-1], nil
}

// Begin starts on a stream at the next whole byte.
func (r *Reader) Begin() {
	z := r.state
	z.bit, z.first, z.out, z.phase, z.last = (z.bit+7)&^7, window, window, C.AT_HEADER, false
	r.given, r.status = window, C.INFLATE_FULL
}

// Read returns the stream's bytes, and then io.EOF. If the source ends first, that is an io.ErrUnexpectedEOF.
func (r *Reader) Read(p []byte) (int, error) {
	for r.given == int(r.state.out) {
		if err := r.decodeMore(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.out[r.given:r.state.out])
	r.given += n
	return n, nil
}

func (r *Reader) decodeMore() error {
	switch r.status {
	case C.INFLATE_ENDED:
		return io.EOF
	case C.INFLATE_CORRUPT:
		return ErrCorrupt
	case C.INFLATE_NEEDS_INPUT:
		if err := r.readMore(); err == io.EOF {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	z := r.state
	if r.given >= len(r.out) {
		dropped := z.out - window
		r.given = copy(r.out, r.out[dropped:z.out])
		z.first, z.out = z.first-min(z.first, dropped), window
	}
	r.status = C.inflate_more(z, start(r.in), C.size_t(len(r.in)), start(r.out), C.size_t(len(r.out)), method)
	return nil
}
