package core

import (
	"errors"
	"fmt"
	"runtime/debug"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Kind tells the caller what to do about an error.
type Kind int

// The kinds of error.
const (
	PlanError     Kind = iota + 1 // The pipeline is wrong.
	DataError                     // A record or file is wrong.
	StateError                    // A saved state does not fit.
	MemoryError                   // What must be held is over the budget.
	FunctionError                 // The user's function failed.
	Cancelled                     // The iterator was closed.
	InternalError                 // The engine is wrong.
)

// An Error is what users see: it names the place, the cause and the cure. It is immutable.
type Error struct {
	Kind    Kind
	Message string
	Token   int64 // What the host gave to identify the failure of its function.
	Outage  bool  // The host, a store or the inferred types have failed, which says nothing against the data.
}

// OfElement reports whether it is the element that has failed, and not the run. Only such a failure
// may be skipped or cached.
func (e *Error) OfElement() bool {
	return (e.Kind == DataError || e.Kind == FunctionError) && !e.Outage
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error of a kind.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AsError returns err itself if it is an *Error, and otherwise gives its text a kind.
func AsError(err error, otherwise Kind) *Error {
	if e := (*Error)(nil); errors.As(err, &e) {
		return e
	} else if errors.As(err, new(mem.OverLimit)) {
		otherwise = MemoryError
	}
	return &Error{Kind: otherwise, Message: err.Error(), Outage: storage.IsOutage(err) || errors.As(err, new(formats.Misfit))}
}

// ErrClosed is the cause with which streams are cancelled.
var ErrClosed = Errorf(Cancelled, "the iterator is closed")

// Safely calls f, and returns a panic as an error.
func Safely(f func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case mem.OutOfMemory:
			err = Errorf(MemoryError, "%s. Use a smaller batch, shuffle window or cache.", cause)
		default:
			err = Errorf(InternalError, "internal error, please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}
