package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"headrace/arrowio/parallel"
)

// An Error is a failure of the store or of the way to it, as against damage in an object.
type Error struct {
	text string
	kind error // fs.ErrNotExist, fs.ErrPermission, errOtherVersion or nil.
}

func (e *Error) Error() string { return e.text }

func (e *Error) Unwrap() error { return e.kind }

func newError(kind error, format string, args ...any) *Error {
	return &Error{fmt.Sprintf(format, args...), kind}
}

var (
	errOtherVersion = errors.New("another version")
	errChanged      = newError(errOtherVersion, "the object has changed since it was listed. Create the dataset again once it is complete")
)

// IsOutage reports whether an error is a store's, and is not that the object has gone or changed.
// Another attempt, another day, might then succeed.
func IsOutage(err error) bool {
	return errors.As(err, new(*Error)) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOtherVersion)
}

// A transientError is a failure that may pass.
type transientError struct {
	cause       string
	wait        time.Duration // What the server asked for.
	unreachable bool          // No connection was made.
}

func (s transientError) Error() string { return s.cause }

// retryPolicy is how long a store is given.
type retryPolicy struct {
	retries int           // In a row, without progress.
	stall   time.Duration // In which an attempt must gain minProgressBytes.
}

// minProgressBytes is less than one packet holds, so any link that works brings it at once or not at all.
const minProgressBytes = 512

// progressed reports whether an attempt that broke off had been getting somewhere.
func (p retryPolicy) progressed(gained int, took time.Duration) bool {
	return gained >= minProgressBytes || gained > 0 && float64(gained)/minProgressBytes >= took.Seconds()/p.stall.Seconds()
}

const (
	firstPause              = 50 * time.Millisecond
	maxPause                = 10 * time.Second
	maxAskedWait            = 10 * time.Minute
	retriesBeforeFirstReply = 3 // For a server that has never answered.
)

// requests holds a token for each request in flight. It leaves most of the usual limit of 1,024
// descriptors to the host. A request never waits for its reader, so tokens always come back.
var requests = make(chan struct{}, maxRequests)

const maxRequests = 256

// retry repeats an attempt until it succeeds, or fails for good or too often without progress.
func (o *Object) retry(ctx context.Context, attempt func() (gained int, err error)) error {
	root := o.Root
	var waited time.Duration // As the server asked, since the last progress. Each minute uses up a retry.
	for failures := 0; ; failures++ {
		progress, err := attemptOnce(ctx, root.retryPolicy, attempt)
		var s transientError
		var final *Error
		switch {
		case err == nil:
			root.answered.Store(true)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, &final):
			return &Error{root.scrub(final.text), final.kind}
		case !errors.As(err, &s):
			return newError(nil, "%s", root.scrub(err.Error()))
		case progress:
			failures, waited = -1, 0
			continue
		case s.unreachable && !root.answered.Load() && failures >= min(retriesBeforeFirstReply, root.retryPolicy.retries):
			return newError(nil, "the server cannot be reached (%s). Check its address and the network", root.scrub(s.cause))
		case failures+int(waited/time.Minute) >= root.retryPolicy.retries:
			return newError(nil, "%d attempts in a row failed, the last because %s. Try again later, or raise %s",
				failures+1, root.scrub(s.cause), retriesVariable)
		}
		// Without the jitter, the requests that were throttled together would all come back together.
		pause := min(firstPause<<min(failures, 16), maxPause)
		asked := min(max(s.wait, 0), maxAskedWait)
		waited += asked
		select {
		case <-time.After(asked + pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func attemptOnce(ctx context.Context, p retryPolicy, attempt func() (int, error)) (progress bool, err error) {
	select {
	case requests <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	defer func() { <-requests }()
	defer parallel.Recover(&err)
	began := time.Now()
	gained, err := attempt()
	return p.progressed(gained, time.Since(began)), err
}
