package exports

// #include <stdlib.h>
// #include <string.h>
// #include "headrace.h"
//
// /* Each copy is linked from a global, or a leak checker would report it in every user's program. */
// static char *copy_for_ever(_GoString_ text) {
//   static void *latest;
//   void **block = calloc(1, sizeof *block + _GoStringLen(text) + 1);
//   if (!block) return NULL;
//   *block = __atomic_exchange_n(&latest, block, __ATOMIC_RELAXED);
//   return memcpy(block + 1, _GoStringPtr(text), _GoStringLen(text));
// }
import "C"

import (
	"strings"
	"sync"
	"unsafe"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

var lastingTexts sync.Map

// lasting returns a text in C memory that is never freed. It is for the names of types, which never
// are either.
func lasting(text string) *C.char {
	copied, known := lastingTexts.Load(text)
	if !known {
		made := C.copy_for_ever(text)
		if made == nil {
			panic(mem.OutOfMemory{Bytes: len(text)})
		}
		copied, _ = lastingTexts.LoadOrStore(text, made)
	}
	return copied.(*C.char)
}

var typeTexts, typesByText sync.Map

// typeText returns a type's notation, and always the same pointer.
func typeText(t *column.Type) *C.char {
	text, known := typeTexts.Load(t)
	if !known {
		text = lasting(t.Notation())
		typesByText.Store(text, t)
		typeTexts.Store(t, text)
	}
	return text.(*C.char)
}

func parseType(text *C.char) (*column.Type, error) {
	if text == nil {
		return nil, errNull
	} else if t, ours := typesByText.Load(text); ours {
		return t.(*column.Type), nil
	}
	notation := strings.TrimSpace(C.GoString(text))
	if !strings.HasPrefix(notation, "{") && !strings.HasPrefix(notation, `"`) {
		notation = `"` + notation + `"`
	}
	t, err := column.ParseType([]byte(notation))
	if err != nil {
		return nil, invalid("the type is not valid: %s", err)
	}
	return t, nil
}

func borrowBuffers(typeText *C.char, rows C.int64_t, buffers unsafe.Pointer, count C.int64_t) (column.Column, error) {
	t, err := parseType(typeText)
	if err != nil {
		return column.Column{}, err
	} else if count < 0 || count > 0 && buffers == nil {
		return column.Column{}, errNull
	}
	borrowed, err := cabi.BorrowBuffers(t, int(rows), unsafe.Slice((*unsafe.Pointer)(buffers), count))
	if err != nil {
		return column.Column{}, invalid("%s", err)
	}
	return borrowed, nil
}

func borrowRows(typeText *C.char, array unsafe.Pointer) (column.Column, error) {
	t, err := parseType(typeText)
	if err != nil {
		return column.Column{}, err
	}
	rows, err := cabi.Borrow(t, array)
	if err != nil {
		return column.Column{}, invalid("%s", err)
	}
	return rows, nil
}
