package exports

// #include "headrace.h"
import "C"

import (
	"io"
	"unsafe"

	"headrace/arrowio/mem"
)

//export memoryUsage
func memoryUsage(live, idle *C.int64_t) C.hr_status {
	return guard(nil, func() error {
		if live == nil || idle == nil {
			return errNull
		}
		l, i := mem.Usage()
		*live, *idle = C.int64_t(l), C.int64_t(i)
		return nil
	})
}

//export memoryHold
func memoryHold(buffer unsafe.Pointer, base *unsafe.Pointer, size *C.size_t) C.hr_status {
	return guard(nil, func() error {
		if base == nil || size == nil {
			return errNull
		}
		start, length, ok := mem.Pin(buffer)
		if !ok {
			return io.EOF
		}
		put((**byte)(unsafe.Pointer(base)), (*byte)(start))
		*size = C.size_t(length)
		return nil
	})
}

//export memoryUnhold
func memoryUnhold(base unsafe.Pointer) C.hr_status {
	return guard(nil, func() error {
		if !mem.Unpin(base) {
			return invalid("the range is not held")
		}
		return nil
	})
}
