package column

/*
#cgo noescape take_near
#cgo nocallback take_near
#cgo noescape take_far
#cgo nocallback take_far
#include "take.h"
*/
import "C"

import "unsafe"

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// takeNear copies rows of src to dst, and meanwhile fetches as many bytes of coming, which may be
// nil, into the cache.
func takeNear(dst, src []byte, rows []uint16, coming []byte, width int) {
	C.take_near(start(dst), start(src), (*C.uint16_t)(start(rows)), C.size_t(len(rows)), start(coming), C.size_t(width))
}

// takeFar fills parts, which are C memory, with rows of src in turn. With pastCache, they must be
// aligned, and are left out of the cache.
func takeFar(parts [][]byte, src []byte, rows []uint32, pastCache bool, width int) {
	list := make([]C.take_part, len(parts))
	for i, part := range parts {
		list[i] = C.take_part{address: C.uintptr_t(uintptr(start(part))), count: C.size_t(len(part) / width)}
	}
	C.take_far(unsafe.SliceData(list), C.size_t(len(list)), start(src), (*C.uint32_t)(start(rows)), C.bool(pastCache), C.size_t(width))
}
