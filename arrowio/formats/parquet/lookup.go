package parquet

/*
#cgo noescape parquet_look_up
#cgo nocallback parquet_look_up
#include "lookup.h"
*/
import "C"

import "unsafe"

// lookUp fills dst with the entries of dictionary, each of width bytes, that the values from skip
// onwards stand for.
func (h hybrid) lookUp(dst, dictionary []byte, width, skip int) error {
	start := func(b []byte) *C.uint8_t { return (*C.uint8_t)(unsafe.SliceData(b)) }
	switch C.parquet_look_up(start(dst), C.size_t(len(dst)/width), C.size_t(width), start(dictionary),
		C.size_t(len(dictionary)/width), start(h.data), C.size_t(len(h.data)), C.uint(h.width), C.size_t(skip)) {
	case C.TOO_FEW:
		return errTooFew
	case C.BAD_INDEX:
		return errBadIndex
	}
	return nil
}
