package jsonl

/*
#cgo CFLAGS: -O2 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape jsonl_unescape
#cgo nocallback jsonl_unescape
#include "unescape.h"
*/
import "C"

import "slices"

// useVectors chooses the vector loop. Tests turn it off, to compare it with lexer.text's own.
var useVectors = bool(C.jsonl_init_vectors())

// unescapeRun appends as much of the string at data[i] as the vector loop can, and returns where that ends.
// A document has an escape for each of its lines, and two searches and a copy for each would cost more than the rest
// of reading it.
func unescapeRun(to, data []byte, i int) ([]byte, int) {
	const least, most = 128, 8 << 10
	size := min(len(data)-i, most)
	if !useVectors || size < least {
		return to, i
	}
	to = slices.Grow(to, size)
	done := C.jsonl_unescape((*C.uint8_t)(&data[i]), C.size_t(size), (*C.uint8_t)(&to[len(to):cap(to)][0]))
	return to[:len(to)+int(done.written)], i + int(done.read)
}
