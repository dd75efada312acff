// Package exports implements include/headrace.h: handles, statuses and one panic guard, and no
// pipeline logic. Each hr_ function is in entry.c, and calls the Go function of the same name.
//
// The callback files are a host of their own: they run a C program's functions as Python runs its own.
package exports

// #cgo CFLAGS: -I${SRCDIR}/../../include
// #include "headrace.h"
import "C"

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unsafe"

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

func timeoutOf(timeoutMs C.int32_t) time.Duration { return time.Duration(timeoutMs) * time.Millisecond }

// duration takes what is negative, absurd or no number for nothing.
func duration(seconds C.double) time.Duration {
	if seconds > 0 && seconds < 1e9 {
		return time.Duration(float64(seconds) * float64(time.Second))
	}
	return 0
}
