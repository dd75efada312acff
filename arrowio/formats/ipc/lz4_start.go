package ipc

/*
#cgo CFLAGS: -O2 -Wall -fvisibility=hidden
#cgo noescape lz4_decode_start
#cgo nocallback lz4_decode_start
#include "lz4_start.h"
*/
import "C"

import "unsafe"

// decodeLZ4Start is a fast path for most of an LZ4 block, whose output continues dst[:done]. It stops between two
// sequences, near the end of either buffer or before any damage, and returns what is left for the library.
func decodeLZ4Start(dst []byte, done int, block []byte) (nowDone int, rest []byte) {
	at := C.lz4_decode_start((*C.uint8_t)(unsafe.SliceData(dst)), C.size_t(done), C.size_t(len(dst)),
		(*C.uint8_t)(unsafe.SliceData(block)), C.size_t(len(block)))
	return int(at.out), block[at.in:]
}
