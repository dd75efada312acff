package compression

/*
#cgo LDFLAGS: -llzma
#include <lzma.h>
#include <stdlib.h>

typedef struct { size_t consumed, written; lzma_ret code; } xz_progress;

// The stream forgets the buffers before it returns, since they may be Go's.
static xz_progress xz_decompress(lzma_stream *s, void *dst, size_t room, const void *src, size_t size, lzma_action action) {
  s->next_out = dst, s->avail_out = room, s->next_in = src, s->avail_in = size;
  lzma_ret code = lzma_code(s, action);
  s->next_out = NULL, s->next_in = NULL;
  return (xz_progress){size - s->avail_in, room - s->avail_out, code};
}
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"unsafe"

	"headrace/arrowio/mem"
)

// xzStateBytes is more than a decoder takes beside its dictionary.
const xzStateBytes = 1 << 20

var errDictionary = errors.New("the file's xz data asks for a dictionary of over twice max_record_bytes. " +
	"Raise that, or compress the file again with a smaller one")

// An xzDecoder reads xz streams that follow one another, through liblzma.
type xzDecoder struct {
	stream  *C.lzma_stream
	code    C.lzma_ret // Of the latest call.
	source  io.Reader
	buffer  []byte
	unread  []byte
	drained bool

	memory  *mem.Account // May be nil.
	charged int64
}

func newXZDecoder(source *storedReader) *xzDecoder {
	d := &xzDecoder{source: source, buffer: make([]byte, source.file.BufferBytes(readBytes)), memory: source.file.Memory, code: C.LZMA_MEM_ERROR}
	if d.stream = (*C.lzma_stream)(C.calloc(1, C.sizeof_lzma_stream)); d.stream != nil {
		d.code = C.lzma_stream_decoder(d.stream, 1<<source.file.Limit.WindowLog()+xzStateBytes, C.LZMA_CONCATENATED)
	}
	return d
}

func (d *xzDecoder) Read(p []byte) (int, error) {
	for d.code == C.LZMA_OK {
		if len(d.unread) == 0 && !d.drained {
			n, err := d.source.Read(d.buffer)
			if d.unread, d.drained = d.buffer[:n], err == io.EOF; err != nil && !d.drained {
				return 0, err
			}
		}
		action := C.lzma_action(C.LZMA_RUN)
		if d.drained {
			action = C.LZMA_FINISH
		}
		step := C.xz_decompress(d.stream, unsafe.Pointer(unsafe.SliceData(p)), C.size_t(len(p)),
			unsafe.Pointer(unsafe.SliceData(d.unread)), C.size_t(len(d.unread)), action)
		if d.unread, d.code = d.unread[step.consumed:], step.code; step.written > 0 {
			return int(step.written), d.chargeDictionary()
		}
	}
	switch d.code {
	case C.LZMA_STREAM_END:
		return 0, io.EOF
	case C.LZMA_BUF_ERROR:
		return 0, io.ErrUnexpectedEOF
	case C.LZMA_MEMLIMIT_ERROR:
		return 0, errDictionary
	case C.LZMA_MEM_ERROR:
		return 0, fmt.Errorf("an xz decoder cannot be made: %w", syscall.ENOMEM)
	case C.LZMA_OPTIONS_ERROR:
		return 0, corrupt{errors.New("it names a filter or an option that liblzma does not know")}
	}
	return 0, corrupt{errors.New("it cannot be decoded, or fails its checksum")}
}

// chargeDictionary counts the part of the dictionary that has been written to. The rest is only address space.
func (d *xzDecoder) chargeDictionary() (err error) {
	if used := min(int64(d.stream.total_out), int64(C.lzma_memusage(d.stream))); d.memory != nil && used > d.charged {
		err, d.charged = d.memory.ResizeWindow(d.charged, used), used
	}
	return err
}

func (d *xzDecoder) close() {
	if d.charged > 0 {
		_ = d.memory.ResizeWindow(d.charged, 0) // Shrinking never fails.
	}
	C.lzma_end(d.stream)
	C.free(unsafe.Pointer(d.stream))
}
