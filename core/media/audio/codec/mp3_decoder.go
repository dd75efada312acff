package codec

/*
#cgo LDFLAGS: -lmpg123
#include <mpg123.h>

// The frames are found, and their gaps removed, in Go.
static mpg123_handle *open_mp3(void) {
  mpg123_handle *h = mpg123_new(NULL, NULL);
  long flags = MPG123_FORCE_FLOAT | MPG123_QUIET | MPG123_IGNORE_INFOFRAME | MPG123_NO_RESYNC | MPG123_NO_READAHEAD;
  if (h && (mpg123_param(h, MPG123_FLAGS, flags, 0) != MPG123_OK || mpg123_open_feed(h) != MPG123_OK)) {
    mpg123_delete(h);
    return NULL;
  }
  return h;
}

// Returns the bytes that it wrote, which are none after an error.
static size_t decode_mp3(mpg123_handle *h, const unsigned char *frame, size_t size, void *out, size_t room) {
  size_t written = 0;
  int status = mpg123_decode(h, frame, size, out, room, &written);
  if (status == MPG123_NEW_FORMAT) status = mpg123_decode(h, NULL, 0, out, room, &written);
  return status == MPG123_OK || status == MPG123_NEED_MORE ? written : 0;
}
*/
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	"headrace/core/media/audio/planar"
)

// An mp3Decoder is libmpg123, fed one frame at a time.
type mp3Decoder struct {
	handle    *C.mpg123_handle
	samples   []float32
	release   func()
	reservoir int // The bytes for samples in the frames so far.
}

// mp3DecoderBytes is about what libmpg123 allocates.
const mp3DecoderBytes = 128 << 10

var initMP3 = sync.OnceFunc(func() { C.mpg123_init() })

func newMP3Decoder(scratch planar.Scratch) (*mp3Decoder, error) {
	release, err := scratch.Claim(mp3DecoderBytes)
	if err != nil {
		return nil, err
	}
	initMP3()
	handle := C.open_mp3()
	if handle == nil {
		release()
		return nil, errors.New("is an MP3 file, and libmpg123 could not be started")
	}
	return &mp3Decoder{handle: handle, samples: make([]float32, 2*1152), release: release}, nil
}

// decode returns a frame's interleaved samples, which are good until the next call. After an error there are none.
func (d *mp3Decoder) decode(f mp3Frame, frame []byte) []float32 {
	if f.layer == 3 {
		frame = f.playable(frame, d.reservoir)
		d.reservoir += f.dataSize()
	}
	size := C.decode_mp3(d.handle, (*C.uchar)(&frame[0]), C.size_t(len(frame)), unsafe.Pointer(&d.samples[0]), C.size_t(4*len(d.samples)))
	return d.samples[:size/4]
}

func (d *mp3Decoder) close() {
	C.mpg123_delete(d.handle)
	d.release()
}
