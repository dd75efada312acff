package exports

// #include "headrace.h"
import "C"

import (
	"unsafe"

	"headrace/arrowio/storage/objectstore"
	"headrace/core"
)

//export storageClaim
func storageClaim(scheme *C.char) C.hr_status {
	return guard(nil, func() error {
		if scheme == nil {
			return errNull
		}
		objectstore.RegisterHostScheme(C.GoString(scheme))
		return nil
	})
}

//export storageNext
func storageNext(timeoutMs C.int32_t, task *C.uint64_t, text **C.char) C.hr_status {
	return guard(nil, func() error {
		if task == nil || text == nil {
			return errNull
		}
		next := objectstore.NextTask(timeoutOf(timeoutMs))
		if next == nil {
			return core.ErrTimeout
		}
		*task = C.uint64_t(next.Number)
		return putJSON(text, next)
	})
}

//export storageAnswer
func storageAnswer(task C.uint64_t, text *C.char, data unsafe.Pointer, size C.size_t) C.hr_status {
	return guard(nil, func() error {
		if text == nil || data == nil && size > 0 {
			return errNull
		} else if err := objectstore.Answer(uint64(task), []byte(C.GoString(text)), unsafe.Slice((*byte)(data), size)); err != nil {
			return invalid("the answer is not valid: %s", err)
		}
		return nil
	})
}
