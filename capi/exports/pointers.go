package exports

// #include <stdlib.h>
// #include "program.h"
import "C"

import (
	"encoding/json"
	"unsafe"
)

// put stores a pointer in the caller's memory. That may hold garbage, which a write barrier would
// take for a pointer.
func put[T any](out **T, value *T) { *(*uintptr)(unsafe.Pointer(out)) = uintptr(unsafe.Pointer(value)) }

// zero clears a struct of the caller's, for the same reason.
func zero[T any](out *T) { clear(bytesOf(out)) }

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

func putText(out **C.char, text string) error {
	if out == nil {
		return errNull
	}
	put(out, C.CString(text))
	return nil
}

func putJSON(out **C.char, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return putText(out, string(text))
}

// allocate returns a zero struct in C memory, where the program may keep pointers to it.
func allocate[T any]() *T {
	made := (*T)(C.malloc(C.size_t(unsafe.Sizeof(*new(T)))))
	zero(made)
	return made
}

// duplicate copies a struct of the program's to C memory. It goes as bytes, so that Go never sees
// its pointers.
func duplicate[T any](original *T) *T {
	made := allocate[T]()
	copy(bytesOf(made), bytesOf(original))
	return made
}

func free[T any](allocated *T) { C.free(unsafe.Pointer(allocated)) }

// releaseIfSet releases one of Arrow's structs.
func releaseIfSet[T any](release *[0]byte, what *T) {
	if release != nil {
		C.run_release(unsafe.Pointer(release), C.uintptr_t(uintptr(unsafe.Pointer(what))))
	}
}
