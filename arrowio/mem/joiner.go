package mem

/*
#cgo noescape copy_pieces
#cgo nocallback copy_pieces
#include <stdint.h>
#include <string.h>

typedef struct { uintptr_t from; intptr_t size; } piece;

// The hardware's own prefetcher takes over within a long piece, but cannot guess where the next is.
static void copy_pieces(char *to, const piece *pieces, size_t count) {
  enum { AHEAD = 4, LINE = 64, FIRST_BYTES = 1024 };
  for (size_t i = 0; i < count; i++) {
    if (i + AHEAD < count) {
      piece next = pieces[i + AHEAD];
      for (intptr_t at = 0; at < next.size && at < FIRST_BYTES; at += LINE) __builtin_prefetch((char *)next.from + at);
    }
    memcpy(to, (const void *)pieces[i].from, pieces[i].size);
    to += pieces[i].size;
  }
}
*/
import "C"

import "unsafe"

// A Joiner copies pieces from all over memory end to end, and hides the wait for each.
// The pieces must stay alive until Finish.
type Joiner struct {
	rest    []byte
	waiting [256]C.piece
	count   int
	bytes   int
}

// Into sets where the first piece goes.
func (j *Joiner) Into(b Buffer) { j.rest = b.Bytes }

// Add appends bytes from to to of a buffer.
func (j *Joiner) Add(b *Buffer, from, to int) {
	if from == to {
		return
	}
	if j.count == len(j.waiting) {
		j.Finish()
	}
	piece := b.Bytes[from:to]
	j.waiting[j.count] = C.piece{from: C.uintptr_t(uintptr(unsafe.Pointer(&piece[0]))), size: C.intptr_t(len(piece))}
	j.count++
	j.bytes += len(piece)
}

// Skip returns the next size bytes, for the caller to fill.
func (j *Joiner) Skip(size int) []byte {
	if size == 0 {
		return nil
	}
	j.Finish()
	skipped := j.rest[:size]
	j.rest = j.rest[size:]
	return skipped
}

// Finish copies the pieces that are still waiting.
func (j *Joiner) Finish() {
	if j.count > 0 {
		C.copy_pieces((*C.char)(unsafe.Pointer(&j.rest[:j.bytes][0])), &j.waiting[0], C.size_t(j.count))
	}
	j.rest, j.count, j.bytes = j.rest[j.bytes:], 0, 0
}
