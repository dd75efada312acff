package compression

/*
#include <stddef.h>

// From zstd's stable interface. The code is the copy that package zstd compiles.
typedef struct ZSTD_DCtx_s ZSTD_DCtx;
typedef struct { const void *src; size_t size, pos; } ZSTD_inBuffer;
typedef struct { void *dst; size_t size, pos; } ZSTD_outBuffer;
enum { ZSTD_reset_session_only = 1, ZSTD_d_windowLogMax = 100, ZSTD_error_windowTooLarge = 16, ZSTD_error_memory_allocation = 64 };
ZSTD_DCtx *ZSTD_createDCtx(void);
size_t ZSTD_freeDCtx(ZSTD_DCtx *);
size_t ZSTD_sizeof_DCtx(const ZSTD_DCtx *);
size_t ZSTD_DCtx_reset(ZSTD_DCtx *, int directive);
size_t ZSTD_DCtx_setParameter(ZSTD_DCtx *, int parameter, int value);
size_t ZSTD_decompressStream(ZSTD_DCtx *, ZSTD_outBuffer *, ZSTD_inBuffer *);
int ZSTD_getErrorCode(size_t);
const char *ZSTD_getErrorName(size_t);

typedef struct { size_t consumed, written; int frame_ended, failure; const char *error; } progress;

static progress decompress(ZSTD_DCtx *context, void *dst, size_t room, const void *src, size_t size) {
  ZSTD_outBuffer out = {dst, room, 0};
  ZSTD_inBuffer in = {src, size, 0};
  size_t code = ZSTD_decompressStream(context, &out, &in);
  return (progress){in.pos, out.pos, code == 0, ZSTD_getErrorCode(code), ZSTD_getErrorName(code)};
}
*/
import "C"

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"unsafe"

	// Its own stream reader takes a truncated frame for a clean end, and cannot reuse a context.
	_ "github.com/DataDog/zstd"

	"headrace/arrowio/mem"
)

const maxIdleContext = 16 << 20

var errWindow = errors.New("the file's zstd data asks for a window of over twice max_record_bytes. " +
	"Raise that, or compress the file again without `--long`")

var errNoMemory = fmt.Errorf("a zstd decoder cannot be made: %w", syscall.ENOMEM)

// idleZstd is not a sync.Pool, which would drop decoders without freeing their C memory.
var idleZstd = make(chan *zstdDecoder, 8)

type zstdDecoder struct {
	context *C.ZSTD_DCtx
	source  io.Reader
	buffer  []byte
	unread  []byte
	inFrame bool
	drained bool

	memory           *mem.Account // May be nil.
	written, charged int64        // By the current frame, and for the window.
}

func newZstdDecoder(source io.Reader, memory *mem.Account, windowLog int) (d *zstdDecoder) {
	select {
	case d = <-idleZstd:
	default:
		d = &zstdDecoder{context: C.ZSTD_createDCtx(), buffer: make([]byte, readBytes)}
	}
	if d.context != nil {
		C.ZSTD_DCtx_setParameter(d.context, C.ZSTD_d_windowLogMax, C.int(windowLog))
	}
	d.source, d.memory = source, memory
	return d
}

func (d *zstdDecoder) Read(p []byte) (int, error) {
	if d.context == nil {
		return 0, errNoMemory
	}
	for {
		if len(d.unread) == 0 && !d.drained {
			n, err := d.source.Read(d.buffer)
			if d.unread, d.drained = d.buffer[:n], err == io.EOF; err != nil && !d.drained {
				return 0, err
			}
		}
		if len(d.unread) == 0 && !d.inFrame {
			return 0, io.EOF
		}
		step := C.decompress(d.context, unsafe.Pointer(unsafe.SliceData(p)), C.size_t(len(p)),
			unsafe.Pointer(unsafe.SliceData(d.unread)), C.size_t(len(d.unread)))
		if step.failure == C.ZSTD_error_windowTooLarge {
			return 0, errWindow
		} else if step.failure == C.ZSTD_error_memory_allocation {
			return 0, errNoMemory
		} else if step.failure != 0 {
			return 0, corrupt{errors.New(C.GoString(step.error))}
		}
		d.unread, d.inFrame = d.unread[step.consumed:], step.frame_ended == 0
		if err := d.chargeWindow(int64(step.written)); err != nil {
			return 0, err
		} else if step.written > 0 {
			return int(step.written), nil
		}
		if d.drained && d.inFrame {
			return 0, io.ErrUnexpectedEOF
		}
	}
}

// chargeWindow counts the part of the window that has been written to. The rest is only address space,
// and `zstd --long` asks for all of it even for a small file that comes through a pipe.
func (d *zstdDecoder) chargeWindow(written int64) (err error) {
	if d.written += written; d.memory != nil && d.written > d.charged {
		if used := min(d.written, int64(C.ZSTD_sizeof_DCtx(d.context))); used > d.charged {
			err, d.charged = d.memory.ResizeWindow(d.charged, used), used
		}
	}
	if !d.inFrame {
		d.written = 0
	}
	return err
}

func (d *zstdDecoder) close() {
	if d.charged > 0 {
		_ = d.memory.ResizeWindow(d.charged, 0) // Shrinking never fails.
	}
	if d.context != nil && C.ZSTD_sizeof_DCtx(d.context) <= maxIdleContext {
		C.ZSTD_DCtx_reset(d.context, C.ZSTD_reset_session_only)
		*d = zstdDecoder{context: d.context, buffer: d.buffer}
		select {
		case idleZstd <- d:
			return
		default:
		}
	}
	C.ZSTD_freeDCtx(d.context)
}
