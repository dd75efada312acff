package core

import (
	"context"
	"errors"
	"time"
)

// A signal wakes one listener, now or at its next wait.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// ErrTimeout is returned by a wait that gave up, and may be tried again.
var ErrTimeout = errors.New("timed out")

// Forever is the timeout that never runs out.
const Forever time.Duration = -1

func after(timeout time.Duration) <-chan time.Time {
	if timeout < 0 {
		return nil
	}
	return time.After(timeout)
}

func await(ctx context.Context, s signal, expired <-chan time.Time) error {
	select {
	case <-s:
		return nil
	case <-expired:
		return ErrTimeout
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
