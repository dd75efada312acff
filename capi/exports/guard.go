// Package exports implements include/headrace.h: handles, statuses and one panic guard, and no
// pipeline logic. Each hr_ function is in entry.c, and calls the Go function of the same name.
package exports

// #cgo CFLAGS: -I${SRCDIR}/../../include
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
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
)

// An invalidArgument is a mistake in the use of the C interface itself.
type invalidArgument string

func (e invalidArgument) Error() string { return string(e) }

func invalid(format string, args ...any) error { return invalidArgument(fmt.Sprintf(format, args...)) }

var errNull = invalid("a required pointer is NULL")

// statusOffset turns a core.Kind into a status: both list the errors in one order.
const statusOffset = C.HR_PLAN_ERROR - core.PlanError

// guard runs the body of an export, and turns its error or panic into a status.
func guard(out *C.hr_error, body func() error) C.hr_status {
	err := core.Safely(body)
	switch {
	case err == nil:
		return C.HR_OK
	case errors.Is(err, io.EOF):
		return C.HR_END
	case errors.Is(err, core.ErrTimeout):
		return C.HR_TIMEOUT
	}
	e := core.AsError(err, core.InternalError)
	if out != nil {
		text := unsafe.Slice((*byte)(unsafe.Pointer(&out.message[0])), len(out.message))
		text[copy(text, fit(e.Message, len(text)-1))] = 0
		if out.token = C.int64_t(e.Token); e.Outage {
			out.token += C.HR_OUTAGE
		}
	}
	if errors.As(err, new(invalidArgument)) {
		return C.HR_INVALID
	}
	return C.hr_status(e.Kind + statusOffset)
}

// fit shortens a message in its middle, since the cure is at its end.
func fit(message string, size int) string {
	if len(message) > size {
		message = message[:size-600] + " ... " + message[len(message)-500:]
	}
	return strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", " "), "?")
}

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

func timeoutOf(timeoutMs C.int32_t) time.Duration { return time.Duration(timeoutMs) * time.Millisecond }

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
