// Package unzstd is a fast path for a zstd frame that is all in memory, such as a Parquet page or an Arrow buffer.
//
// Columns of numbers compress to a sequence for each value, and the loop over those is ours. Huffman decoding is the
// library's. Whatever is declined goes to the library, so errors are always its own.
package unzstd

/*
#cgo CFLAGS: -O2 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape unzstd_frame
#cgo nocallback unzstd_frame
#include "unzstd.h"

unsigned ZSTD_versionNumber(void);

static bool has_instructions(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}
*/
import "C"

import (
	"sync"
	"unsafe"

	_ "github.com/DataDog/zstd" // It compiles the functions of library.h.
)

// knownLibrary is the version of zstd whose private functions library.h declares.
const knownLibrary = 10507

var (
	hasInstructions = bool(C.has_instructions())
	usable          = hasInstructions && C.ZSTD_versionNumber() == knownLibrary
	decoders        = sync.Pool{New: func() any { return new(C.unzstd_decoder) }}
)

// Frame decompresses src into dst, and returns how much it wrote. It may write to all of dst. It declines anything but
// one sound frame that fits, and has no checksum and no dictionary.
func Frame(dst, src []byte) (n int, ok bool) {
	if !usable || len(dst) == 0 {
		return 0, false
	}
	d := decoders.Get().(*C.unzstd_decoder)
	defer decoders.Put(d)
	n = int(C.unzstd_frame(d, (*C.uint8_t)(unsafe.SliceData(dst)), C.size_t(len(dst)), (*C.uint8_t)(unsafe.SliceData(src)), C.size_t(len(src))))
	return n, n >= 0
}
